"""Brokers, all behind `core.orders.Broker`."""
