"""A card as Discord embeds. All text is escaped, so that none of it can become markup, a link or a mention."""

import re
from io import BytesIO

import discord

from bot.cards import Button, Card, error_card, in_rows
from bot.cards.layout import Run, runs
from bot.cards.splitting import button_label, split
from core.dates import day_text
from core.language import tr, tr_context, tr_later
from core.money import units
from core.options import Option, quoted
from core.plans import Proposal

# Escaping can double the text, and an embed holds 4,096 characters.
_PART_LIMIT, _REMARK_LIMIT = 1600, 1000
_MOST_ROWS = _MOST_IN_A_ROW = 5
_COLOURS = {"proposal": 0x1F62D0, "fill": 0x0B8A6D, "blocked": 0xD63B3B, "error": 0xD63B3B}
_STYLES = {
    "success": discord.ButtonStyle.success,
    "danger": discord.ButtonStyle.danger,
    None: discord.ButtonStyle.secondary,
}
# A plain address stays as it is, or it would not open.
_TO_ESCAPE = re.compile(
    r"(?P<address>(?<!\S)https?://[\w./?=&%#+:-]+(?!\S))|[\\*_~|`<\[\]@]|^ *[>#-]|(?<=\d)\.(?= )", re.MULTILINE
)
_CHART = "chart.png"
FORM_FIELDS = {
    "size": "half, 20, $2k, risk 100",
    "stop": "200, 5%, none",
    "target": "230, 3R, none",
    "limit": "180, none",
    "leverage": "3x",
    "strikes": "310/320",
    "expiry": "45d, oct 16",
}
_FORM_LABELS = {
    "size": tr_later("Size (now {value})"),
    "stop": tr_later("Stop (now {value})"),
    "target": tr_later("Target (now {value})"),
    "limit": tr_later("Limit (now {value})"),
    "leverage": tr_later("Leverage (now {value})"),
    "strikes": tr_later("Strikes (now {value})"),
    "expiry": tr_later("Expiry (now {value})"),
}


def embeds(card: Card) -> list[discord.Embed]:
    """One for each message. The chart goes in the last, with the buttons."""
    made = [
        discord.Embed(description="".join(map(_markdown, part.runs)), colour=_COLOURS.get(card.kind))
        for part in split(runs(card), _PART_LIMIT)
    ]
    if card.image:
        made[-1].set_image(url=f"attachment://{_CHART}")
    return made


def remark(text: str) -> str:
    """As the text of one plain message, which holds 2,000 characters."""
    return "".join(map(_markdown, split(runs(error_card(text)), _REMARK_LIMIT)[0].runs))


def files(card: Card) -> list[discord.File]:
    """New ones for each request, since a file can be read only once."""
    found = [(card.image, _CHART)] if card.image else []
    found += [(card.file.content, card.file.name)] if card.file else []
    return [discord.File(BytesIO(content), name) for content, name in found]


def view(card: Card) -> discord.ui.View:
    seen: set[str] = set()
    made = discord.ui.View(timeout=None)
    for number, row in enumerate(_rows(card)):
        for button in row:
            if button.action not in seen:
                seen.add(button.action)
                label, style = button_label(button), _STYLES[button.style]
                made.add_item(discord.ui.Button(label=label, custom_id=button.action, style=style, row=number))
    # Presses are read from their ids, which outlive a restart. A stopped view is not kept in memory.
    made.stop()
    return made


def edit_form(proposal: Proposal) -> discord.ui.Modal:
    plan = proposal.plan
    now = {"size": units(plan.quantity)} | {
        name: quoted(plan.instrument, price) if price else tr_context("no such price", "none")
        for name, price in (("stop", plan.stop), ("target", plan.target), ("limit", plan.limit))
    }
    wanted = list(now) if plan.action.is_entry else ["size", "limit"] if plan.action.is_sale else ["stop", "target"]
    # A dialog has five fields at most.
    if plan.legs:
        option = Option.of(plan.instrument)
        now |= {"strikes": option.strikes, "expiry": day_text(option.expiry)}
        wanted = ["size", "strikes", "expiry", "stop", "limit"]
    elif plan.leverage:
        now["leverage"] = f"{units(plan.leverage)}x"
        wanted.append("leverage")
    form = discord.ui.Modal(
        title=tr("Edit: {title}", title=plan.title)[:45],
        custom_id=f"edit:{proposal.id}:{proposal.revision}",
        timeout=None,
    )
    for name in wanted:
        entry: discord.ui.TextInput[discord.ui.Modal] = discord.ui.TextInput(
            custom_id=name,
            placeholder=tr("Blank keeps it. Try: {examples}", examples=FORM_FIELDS[name]),
            required=False,
            max_length=60,
        )
        form.add_item(discord.ui.Label(text=tr(_FORM_LABELS[name], value=now[name])[:45], component=entry))
    form.stop()
    return form


def _rows(card: Card) -> list[list[Button]]:
    rows = [list(piece) for row in card.buttons for piece in in_rows(row, _MOST_IN_A_ROW)]
    if len(rows) <= _MOST_ROWS:
        return rows
    # The last row holds the way onward, such as Refresh or Older, so it is the one that must stay.
    packed = in_rows([button for row in rows[:-1] for button in row], _MOST_IN_A_ROW)
    return [*map(list, packed[: _MOST_ROWS - 1]), rows[-1]]


def _markdown(run: Run) -> str:
    if run.style in ("pre", "code"):
        # Nothing can be escaped in code, so a backtick is kept from closing it.
        text = run.text.replace("`", "ˋ")
        return f"```\n{text}\n```" if run.style == "pre" else f"`{text}`"
    text = _TO_ESCAPE.sub(lambda found: found["address"] or f"{found[0][:-1]}\\{found[0][-1]}", run.text)
    mark = {"bold": "**", "italic": "*"}.get(run.style, "")
    if not mark or not text.strip():
        return text
    # A mark next to a space does not count as one.
    return text.replace(text.strip(), f"{mark}{text.strip()}{mark}", 1)
