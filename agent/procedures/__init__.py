"""Routines written as Markdown: those beside this file, and those in the home's `procedures` folder."""

import re
from dataclasses import dataclass
from pathlib import Path

from core.language import tr, tr_later
from core.limits import MAX_PROCEDURE_BYTES

_MOST_FILES = 50
# The built-in ones' titles, for the catalogue.
_TITLES = (tr_later("Brief me on a symbol"), tr_later("Earnings preview"), tr_later("Portfolio review"))
_SYMBOL = re.compile(r"\{\{? ?symbol ?\}?\}", re.IGNORECASE)


@dataclass(frozen=True)
class Procedure:
    name: str
    title: str
    text: str

    @property
    def label(self) -> str:
        return tr(self.title) if self.title in _TITLES else self.title

    @property
    def takes_a_symbol(self) -> bool:
        return bool(_SYMBOL.search(self.text))

    def about(self, symbol: str) -> str:
        return _SYMBOL.sub(lambda _: symbol, self.text)


def load_procedures(folder: Path) -> tuple[dict[str, Procedure], list[str]]:
    """By name, a person's own in place of a built-in one; and why any file was left out."""
    found, faults = dict[str, Procedure](), list[str]()
    own = sorted(each for each in folder.glob("*") if each.is_file() and not each.name.startswith((".", "~")))
    if len(own) > _MOST_FILES:
        faults.append(tr("Only the first {count} files are read.", count=_MOST_FILES))
    for path in (*sorted(Path(__file__).parent.glob("*.md")), *own[:_MOST_FILES]):
        try:
            procedure = _read(path)
            found[procedure.name] = procedure
        except UnicodeError:
            faults.append(tr("{file}: save it as UTF-8.", file=path.name))
        except (ValueError, OSError) as error:
            faults.append(tr("{file}: {why}.", file=path.name, why=getattr(error, "strerror", None) or error))
    return found, faults


def _read(path: Path) -> Procedure:
    stem = re.sub(r"(?i)(\.(md|markdown|txt))+$", "", path.name)
    name = "-".join(re.findall(r"[^\W_]+", stem.lower()))[:40]
    if stem == path.name or not name:
        raise ValueError(tr("it needs a name that ends in .md"))
    if path.stat().st_size > MAX_PROCEDURE_BYTES:
        raise ValueError(tr("the limit is {count:,} bytes", count=MAX_PROCEDURE_BYTES))
    text = path.read_text("utf-8-sig").strip()
    heading = re.search(r"^[ \t]*#+[ \t]*([^\s#].*)", text, re.MULTILINE)
    if not (text.replace(heading[0].strip(), "") if heading else text).strip():
        raise ValueError(tr("it has no steps"))
    title = heading[1].rstrip("# \t") if heading else stem
    return Procedure(name, " ".join(_SYMBOL.sub("a symbol", title).split())[:60], text)
