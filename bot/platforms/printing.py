"""A card on standard output: as a panel, or as one line of JSON."""

import json
from datetime import date
from decimal import Decimal
from pathlib import Path
from uuid import uuid4

from rich.console import Console
from rich.panel import Panel
from rich.text import Text as RichText

from bot.cards import Card, File
from bot.cards.layout import runs, visible_text
from bot.cards.splitting import button_label
from core.language import tr
from core.money import plain

_FILES_KEPT = 200
_WIDTH = 72
_STYLES = {"bold": "bold", "italic": "dim", "code": "cyan"}
_BORDERS = {"proposal": "cyan", "fill": "green", "blocked": "red", "error": "red"}


def save_files(card: Card, folder: Path) -> list[str]:
    """The paths of its image and its file. The folder keeps only the newest."""
    attached = [*([File("chart.png", card.image)] if card.image else []), *filter(None, [card.file])]
    if attached:
        folder.mkdir(parents=True, exist_ok=True)
        for old in sorted(folder.iterdir(), key=lambda each: each.stat().st_mtime)[:-_FILES_KEPT]:
            old.unlink(missing_ok=True)
    paths = [folder / f"{uuid4().hex[:8]}-{each.name}" for each in attached]
    for path, file in zip(paths, attached, strict=True):
        path.write_bytes(file.content)
    return list(map(str, paths))


class Printer:
    def __init__(self, as_json: bool) -> None:
        self.as_json, self.console = as_json, Console(highlight=False)

    def show(self, number: int, card: Card, files: list[str]) -> None:
        labels = [button_label(button) for row in card.buttons for button in row]
        if self.as_json:
            shown = {"card": number, "kind": card.kind, "text": visible_text(card), "buttons": labels}
            print(json.dumps({**shown, "files": files, "data": card.data}, default=_json_value), flush=True)
            return
        body = styled(card)
        if labels:
            body.append("\n\n" + " ".join(f"[{label.replace(' ', chr(0xA0))}]" for label in labels), "cyan")
        width, border = min(_WIDTH, self.console.width), _BORDERS.get(card.kind, "dim")
        self.console.print(
            Panel(body, title=tr("card {number}", number=number), title_align="right", width=width, border_style=border)
        )
        for file in files:
            self.console.print(RichText(tr("File: {file}", file=file), "dim"), soft_wrap=True)


def styled(card: Card) -> RichText:
    return RichText.assemble(*((run.text, _STYLES.get(run.style, "")) for run in runs(card)))


def _json_value(value: object) -> str:
    if isinstance(value, Decimal):
        return plain(value)
    if isinstance(value, date):
        return value.isoformat()
    raise TypeError(f"{type(value).__name__} cannot be card data")
