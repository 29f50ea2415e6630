"""The system's font for Chinese, since matplotlib brings none.

It is found by its file's name, since matplotlib is slow to load and its list misses any font installed later.
"""

import os
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path

from core.language import Language, speaking, spoken

HOW_TO_INSTALL = (
    "Install one and restart: `apt install fonts-wqy-microhei`, or Noto Sans CJK from your system's packages or in "
    "~/.local/share/fonts."
)
# The best first: those of Linux, then of macOS and of Windows.
_FILES = (
    "notosanscjk-regular.ttc",
    "notosanscjksc-regular.otf",
    "notosanssc-regular.otf",
    "notosanssc-regular.ttf",
    "sourcehansanssc-regular.otf",
    "sourcehansanscn-regular.otf",
    "wqy-microhei.ttc",
    "wqy-zenhei.ttc",
    "hiragino sans gb.ttc",
    "stheiti medium.ttc",
    "arial unicode.ttf",
    "msyh.ttc",
    "simhei.ttf",
)
_FOLDERS = (
    "/usr/share/fonts",
    "/usr/local/share/fonts",
    "~/.local/share/fonts",
    "~/.fonts",
    "/System/Library/Fonts",
    "/Library/Fonts",
    "~/Library/Fonts",
    "$WINDIR/Fonts",
)


@cache
def chinese_font() -> Path | None:
    folders = map(os.path.expandvars, _FOLDERS)
    # Unlike `Path.expanduser`, this does not raise where a container's user has no home.
    walked = (step for each in folders for step in os.walk(os.path.expanduser(each)))  # noqa: PTH111
    found = {name.lower(): Path(folder, name) for folder, _, names in walked for name in names}
    return next((found[name] for name in _FILES if name in found), None)


def can_be_drawn() -> bool:
    """Whether the spoken language can."""
    return spoken() is Language.ENGLISH or chinese_font() is not None


def wording_a_chart() -> AbstractContextManager[None]:
    """A picture is made inside this, so that with no font it comes out in English and not as boxes."""
    return speaking(spoken() if can_be_drawn() else Language.ENGLISH)
