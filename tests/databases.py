"""New databases for tests. The migrations run once in a process, and what they made is copied."""

from pathlib import Path
from tempfile import TemporaryDirectory

from storage.db import open_database

_migrated = b""


async def create_if_missing(path):
    global _migrated
    if not _migrated:
        with TemporaryDirectory() as folder:
            async with open_database(template := Path(folder) / "template.db"):
                pass
            _migrated = template.read_bytes()
    if not path.exists():
        path.write_bytes(_migrated)
    return path
