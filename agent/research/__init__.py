"""One engine for all research. A roster says who speaks, in what order, and with which prompt."""
