"""Perpetual futures at a real venue: Bybit, through ccxt."""
