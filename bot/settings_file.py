"""Reads and writes the file in which `pocketdesk setup` keeps its answers."""

import json
from collections.abc import Callable, Mapping
from io import StringIO
from pathlib import Path

from dotenv.parser import parse_stream

from bot import private_files
from core.errors import CannotStart


def read(path: Path, complain: Callable[[str], None]) -> dict[str, str]:
    """By lower-case name. What cannot be read is complained of, and left out."""
    try:
        text = path.read_text("utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (UnicodeDecodeError, OSError):
        complain(f"{path} cannot be read as UTF-8 text.")
        return {}
    saved = {}
    for line in parse_stream(StringIO(text)):
        if line.error or (line.key and (line.value is None or not line.key.isidentifier())):
            # The parser counts from the blank lines before it.
            blank = line.original.string.removesuffix(line.original.string.lstrip()).count("\n")
            complain(f"Line {line.original.line + blank} of {path} must be NAME=value.")
        elif line.key and line.value and line.value.strip():
            saved[line.key.lower()] = line.value
    return saved


def write(path: Path, saved: Mapping[str, str]) -> None:
    lines = (f"{name.upper()}={json.dumps(value, ensure_ascii=False)}\n" for name, value in saved.items())
    try:
        private_files.write(path, "".join(lines))
    except OSError as error:
        raise CannotStart(f"{path} could not be written: {error.strerror}. Mend that, and run setup again.") from None
