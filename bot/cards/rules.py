"""Cards for house rules: those in force, a change read back, and what became of it."""

from collections.abc import Sequence

from bot.cards import Block, Button, Card, Item, Table, Text, in_rows
from core.clock import short_time
from core.cooling import REVISION, Confirmed, Effect, ReadBack, Standing, Waiting
from core.house_rules import EARNINGS, RULES, SECTORS, Change, in_force, present
from core.people import Book
from core.rule_values import period

# With one more row, this is all that Discord shows.
_MOST_CANCEL_BUTTONS = 12
_RULES = Button("Rules", "/rules")
_DOLLARS = "trade_risk_dollars"
_HELP_LABELS = {"sector_caps": "A named sector", "banned": "A banned symbol"}


def rules_card(standing: Standing) -> Card:
    book, rules = standing.book, standing.book.rules
    listed = [each for each in in_force(book) if each.field != "banned" and (each.figure or each.field != _DOLLARS)]
    limits = [each for each in listed if each.rule.looser]
    defaults = [each for each in listed if each.field.startswith("default_")]
    sentinel = [each for each in listed if each not in (*limits, *defaults)]
    blocks: list[Block] = [_table("LIMITS", limits)]
    if rules.banned:
        blocks.append(Text(f"Banned: {', '.join(sorted(rules.banned))}"))
    blocks += [_table("CARD DEFAULTS", defaults), _table("SENTINEL", sentinel)]
    if standing.waiting:
        lines = [
            f"{number}. {_step(present(book, *each.change.key), each.change)}, from {short_time(each.due_at)}"
            for number, each in enumerate(standing.waiting, 1)
        ]
        if len(lines) > _MOST_CANCEL_BUTTONS:
            lines.append("To cancel one that has no button, set its rule to the present figure.")
        blocks.insert(0, Item("Waiting", lines))
    blocks.append(Text(f"{_timing(standing)} Say “max 30% tech”, or /rules position 15%.", "quiet"))
    cancels = [_cancel(f"Cancel {n}", each) for n, each in enumerate(standing.waiting[:_MOST_CANCEL_BUTTONS], 1)]
    return Card(
        "rules",
        f"House rules · {book.label}",
        blocks,
        [*in_rows(cancels, 3), [Button("How to change them", "/rules help")]],
        {
            "rules": [_data(each) for each in in_force(book)],
            "waiting": [_data(each.change) | {"due_at": each.due_at} for each in standing.waiting],
        },
    )


def help_card() -> Card:
    lines = [f"/rules {rule.example} – {_HELP_LABELS.get(rule.field, rule.label)}" for rule in RULES.values()]
    more = "“off” ends a rule, “unban” lifts a ban, and commas join several. Nothing changes until you confirm."
    return Card(
        "help",
        "Changing a rule",
        [Text("\n".join(lines)), Text(more), Text(f"Sectors: {', '.join(SECTORS)}.", "quiet")],
        [[_RULES]],
    )


def draft_card(shown: ReadBack, why: str | None = None) -> Card:
    effects, where = _worth_showing(shown.effects), shown.book_label
    blocks: list[Block] = [Text(why)] if why else []
    blocks += [_item(each, _promise(each)) for each in effects]
    if shown.assumed:
        blocks.append(Text(f"Assumed: {', '.join(shown.assumed)}."))
    if shown.unread:
        parts = ", ".join(f"“{part}”" for part in shown.unread)
        blocks.append(Text(f"⚠️ Not understood, so not included: {parts}. /rules help lists what can be a rule."))
    data = {"changes": [_effect_data(each) for each in effects], "unread": list(shown.unread)}
    if not shown.draft_id:
        return Card(
            "notice", "Nothing to change", [*blocks, Text(where, "quiet")], [[_RULES]], data, book_id=shown.book_id
        )
    blocks.append(Text(f"{where}. Nothing changes unless you confirm by {short_time(shown.expires_at)}.", "quiet"))
    count = sum(not each.is_idle for each in effects)
    buttons = [
        Button("Confirm", f"ruleyes:{shown.draft_id}:{REVISION}", "success"),
        Button("Cancel", f"ruleno:{shown.draft_id}:{REVISION}", "danger"),
    ]
    title = f"Change {'this rule' if count == 1 else f'these {count} rules'}?"
    return Card("rule_change", title, blocks, [buttons], data, book_id=shown.book_id)


def confirmed_card(done: Confirmed) -> Card:
    book, effects = done.standing.book, _worth_showing(done.effects)
    waiting = {each.change.key: each for each in done.standing.waiting}
    waits = [waiting[each.after.key] for each in effects if each.wait]
    blocks: list[Block] = [
        _item(each, f"Waits until {short_time(waiting[each.after.key].due_at)}." if each.wait else "In force now.")
        for each in effects
    ]
    title = "In force now" if not waits else "Waiting" if len(waits) == len(effects) else "Partly in force"
    cancels = [_cancel(f"Cancel: {each.change.label}", each) for each in waits[:3]]
    return Card(
        "notice",
        f"✅ Confirmed · {title}",
        [*blocks, Text(book.label, "quiet")],
        [*in_rows(cancels, 1), [_RULES]],
        {"changes": [_effect_data(each) for each in effects]},
        book_id=book.id,
    )


def cancelled_card() -> Card:
    return Card("notice", "✖ Cancelled", [Text("No rule was changed.")], [[_RULES]])


def kept_card(book: Book, waiting: Waiting) -> Card:
    kept = present(book, *waiting.change.key)
    blocks = [Text(f"{kept.label} stays {kept.shown}."), Text(book.label, "quiet")]
    return Card("notice", "✖ That change is cancelled", blocks, [[_RULES]], book_id=book.id)


def no_exception_card(standing: Standing) -> Card:
    text = (
        "A limit holds for every order, and nothing can skip it once. Loosening one is a separate change: "
        "you confirm it, it is logged, and it waits out the book's cooling period."
    )
    return Card("notice", "No, not even once", [Text(text), Text(_timing(standing))], [[_RULES]])


def _worth_showing(effects: Sequence[Effect]) -> list[Effect]:
    """Earnings and risk are each one rule to a person, so a half that stays as it is gets no lines of its own."""
    idle: list[Effect] = []
    for pair in (EARNINGS, ("trade_risk_cap", _DOLLARS)):
        halves = [each for each in effects if each.after.field in pair]
        idle += [each for each in halves if each.is_idle and not each.repeats][: len(halves) - 1]
    return [each for each in effects if each not in idle]


def _item(effect: Effect, when: str) -> Item:
    lines = [effect.sentence, when]
    if effect.replaces:
        lines.append(f"This cancels the change to {effect.replaces.change.shown} that was waiting.")
    if effect.delays_others:
        lines.append("Changes that are already waiting get the longer period too.")
    return Item(_step(effect.before, effect.after), lines)


def _promise(effect: Effect) -> str:
    if effect.repeats:
        return f"Already waiting, until {short_time(effect.repeats.due_at)}."
    if effect.before == effect.after:
        return "Already so."
    if effect.wait:
        return f"Looser: takes effect {period(effect.wait)} after you confirm."
    return "Looser: takes effect at once." if effect.looser else "Takes effect at once."


def _timing(standing: Standing) -> str:
    if until := standing.choosing_until:
        return f"This book is new: loosening has no wait until {short_time(until)}, or its first approved trade."
    if standing.wait:
        return f"Tightening holds at once; loosening waits {period(standing.wait)}."
    return "This book has no cooling period; /rules cooling 24h sets one."


def _step(before: Change, after: Change) -> str:
    if before == after:
        return f"{after.label}: {after.shown}"
    # A sector with no cap of its own still has the general one, so "off" would mislead.
    first, second = ("general cap" if each.figure is None and each.subject else each.shown for each in (before, after))
    return f"{after.label}: {first} → {second}"


def _table(heading: str, rules: Sequence[Change]) -> Table:
    return Table([(heading, ""), *((each.label, each.shown) for each in rules)])


def _cancel(label: str, waiting: Waiting) -> Button:
    return Button(label, f"rulekeep:{waiting.id}:{REVISION}")


def _data(change: Change) -> dict[str, object]:
    return {"rule": change.field, "subject": change.subject or None, "figure": change.figure}


def _effect_data(effect: Effect) -> dict[str, object]:
    return _data(effect.after) | {"before": effect.before.figure, "wait_seconds": int(effect.wait.total_seconds())}
