"""Brokers, all behind `core.broker.Broker`."""
