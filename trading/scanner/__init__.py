"""Finds ideas: the regime, each symbol's consensus, and a ranking of many. No model is involved."""
