"""Recorded data that belongs to others, read in place from beside the project."""

from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parent.parent
SHARED = PROJECT.parent / "shared"
MARKET = SHARED / "market"
CONTRACTS = SHARED / "contracts"

needs_recordings = pytest.mark.skipif(
    not (MARKET.is_dir() and CONTRACTS.is_dir()), reason="the recorded data in ../shared is not beside this clone"
)
