"""Robinhood's crypto API, version 2."""
