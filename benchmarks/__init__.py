"""What `make bench` runs. Each module prints its figures, and fails if one misses its target."""

import sys
from pathlib import Path

# The Makefile makes these environments inside the project's own.
PEERS_PYTHON, FREQTRADE_PYTHON = (Path(sys.prefix, each, "bin", "python") for each in ("peers", "freqtrade"))


def report(checks):
    """Prints each line with whether its target was met, and gives the exit status."""
    for line, met in checks.items():
        print("✓" if met else "✗", line, flush=True)
    return 0 if all(checks.values()) else "A target was missed."
