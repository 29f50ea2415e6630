"""`make catalogue`: brings each catalogue into line with the messages in the source."""

import ast
from pathlib import Path

from babel.messages import Catalog, pofile

from bot.locales import FILES
from tests.shared import PROJECT

PACKAGES = ("bot", "agent", "trading", "brokers", "market", "storage", "core")
KEYWORDS = ("tr", "tr_later", "tr_plural", "tr_context")
HEADER = "# Simplified Chinese. The translation is model-written."


def sources() -> list[Path]:
    return sorted(path for package in PACKAGES for path in (PROJECT / package).rglob("*.py"))


def messages(paths) -> Catalog:
    found = Catalog()
    for path in paths:
        for node in ast.walk(ast.parse(Path(path).read_text("utf-8"))):
            for message, context in (*marked(node), *declared(node)):
                found.add(message, context=context)
    return found


def marked(node):
    """Babel's own extractor misses a call that stands among another's arguments."""
    if not (isinstance(node, ast.Call) and (name := getattr(node.func, "id", None)) in KEYWORDS):
        return
    leading = node.args[: 2 if name in ("tr_plural", "tr_context") else 1]
    if all(isinstance(each, ast.Constant) for each in leading):
        first, last = leading[0].value, leading[-1].value
        yield ((first, last), None) if name == "tr_plural" else (last, first if name == "tr_context" else None)


def declared(node):
    """What declaring commands gives to the menus: subjects, summaries, and notes that are written in place."""
    if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "Subject":
        yield node.args[0].value, "a heading of /help"
    for call in getattr(node, "decorator_list", ()):
        if isinstance(call, ast.Call) and ast.unparse(call.func) == "commands.command":
            yield ast.get_docstring(node).rstrip("."), None
            notes = [each.value for each in call.keywords if each.arg == "notes"]
            yield from ((each.value, None) for each in notes if isinstance(each, ast.Constant))


def read(path: Path) -> Catalog:
    with path.open("rb") as file:
        return pofile.read_po(file)


def write(path: Path, entries) -> None:
    """Sorted, and with no dates or line numbers, so that a change shows only what has changed."""
    headers = 'msgid ""\nmsgstr ""\n"Language: zh_Hans\\n"\n"Plural-Forms: nplurals=1; plural=0;\\n"\n'
    headers += '"Content-Type: text/plain; charset=utf-8\\n"\n'
    catalogue = Catalog(locale="zh_Hans")
    for each in sorted(entries, key=lambda each: (each.id[0] if each.pluralizable else each.id, each.context or "")):
        catalogue.add(each.id, each.string, context=each.context)
        catalogue.get(each.id, each.context).flags.clear()
    with path.open("wb") as file:
        file.write(f"{HEADER}\n{headers}\n".encode())
        pofile.write_po(file, catalogue, width=None, omit_header=True)


if __name__ == "__main__":
    for path in FILES.values():
        known = read(path)
        write(path, [known.get(each.id, each.context) or each for each in messages(sources()) if each.id])
