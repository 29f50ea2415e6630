"""From a broker's file to holdings, and the tracked books that keep them. `reading.py` is the way in."""
