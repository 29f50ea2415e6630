"""Reads a database of any format, and leaves it as it is."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from storage.copies import connect_to_existing
from storage.db import Sql, Transaction


@contextmanager
def inspecting(path: Path) -> Iterator[Sql]:
    """For the command line, where nothing else waits on the event loop. Raises `sqlite3.Error`."""
    with closing(connect_to_existing(path)) as connection:
        connection.row_factory = sqlite3.Row
        yield Transaction(connection)
