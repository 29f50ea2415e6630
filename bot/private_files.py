"""Files that hold secrets."""

import os
from contextlib import suppress
from pathlib import Path


def draft_of(path: Path) -> Path:
    return path.with_suffix(".new")


def write(path: Path, text: str) -> None:
    """Whole or not at all, on the disk when it returns, and private from its first byte. Raises `OSError`."""
    draft = draft_of(path)
    draft.unlink(missing_ok=True)
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    # Windows cannot open a folder.
    with suppress(OSError):
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
