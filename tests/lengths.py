"""`make test` leaves out what is marked `long`, and `make test-long` runs only that."""

import pytest


def seeds(total, short):
    """Those after the first `short` are long."""
    return [seed if seed < short else pytest.param(seed, marks=pytest.mark.long) for seed in range(total)]
