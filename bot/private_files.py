"""Files that hold secrets."""

import os
from pathlib import Path

from storage.copies import put_in_place


def draft_of(path: Path) -> Path:
    return path.with_suffix(".new")


def write(path: Path, text: str) -> None:
    """Whole or not at all, on the disk when it returns, and private from its first byte. Raises `OSError`."""
    draft = draft_of(path)
    draft.unlink(missing_ok=True)
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w", encoding="utf-8") as file:
        file.write(text)
    put_in_place(draft, path)
