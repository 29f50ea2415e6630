"""Cards for house rules: those in force, a change read back, and what became of it."""

from collections.abc import Sequence

from bot.cards import Block, Button, Card, Item, Table, Text, in_rows
from bot.cards.layout import labelled
from core.clock import short_time
from core.cooling import REVISION, Confirmed, Effect, ReadBack, Standing, Waiting
from core.house_rules import EARNINGS, RULES, Change, in_force, present
from core.language import listed, tr, tr_context, tr_later, tr_plural
from core.people import Book
from core.rule_values import period
from core.sectors import SECTORS, sector_name

# With one more row, this is all that Discord shows.
_MOST_CANCEL_BUTTONS = 12
_DOLLARS = "trade_risk_dollars"
_HELP_LABELS = {"sector_caps": tr_later("A named sector"), "banned": tr_later("A banned symbol")}


def rules_card(standing: Standing) -> Card:
    book, rules = standing.book, standing.book.rules
    shown = [each for each in in_force(book) if each.field != "banned" and (each.figure or each.field != _DOLLARS)]
    limits = [each for each in shown if each.rule.looser]
    defaults = [each for each in shown if each.field.startswith("default_")]
    sentinel = [each for each in shown if each not in (*limits, *defaults)]
    blocks: list[Block] = [_table(tr("LIMITS"), limits)]
    if rules.banned:
        blocks.append(Text(tr("Banned: {symbols}", symbols=listed(sorted(rules.banned)))))
    blocks += [_table(tr("CARD DEFAULTS"), defaults), _table(tr("SENTINEL"), sentinel)]
    if standing.waiting:
        lines = [
            tr(
                "{number}. {step}, from {time}",
                number=number,
                step=_step(present(book, *each.change.key), each.change),
                time=short_time(each.due_at),
            )
            for number, each in enumerate(standing.waiting, 1)
        ]
        if len(lines) > _MOST_CANCEL_BUTTONS:
            lines.append(tr("To cancel one that has no button, set its rule to the present figure."))
        blocks.insert(0, Item(tr_context("a change of a rule", "Waiting"), lines))
    hint = tr("Say “max 30% tech”, or /rules position 15%.")
    blocks.append(Text(f"{_timing(standing)} {hint}", "quiet"))
    cancels = [
        _cancel(tr("Cancel {number}", number=n), each)
        for n, each in enumerate(standing.waiting[:_MOST_CANCEL_BUTTONS], 1)
    ]
    return Card(
        "rules",
        tr("House rules · {book}", book=book.label),
        blocks,
        [*in_rows(cancels, 3), [Button(tr("How to change them"), "/rules help")]],
        {
            "rules": [_data(each) for each in in_force(book)],
            "waiting": [_data(each.change) | {"due_at": each.due_at} for each in standing.waiting],
        },
    )


def help_card() -> Card:
    lines = [f"/rules {rule.example} – {tr(_HELP_LABELS.get(rule.field, rule.label))}" for rule in RULES.values()]
    # The English name is the one to type.
    sectors = (each if (name := sector_name(each)) == each else f"{name} {each}" for each in SECTORS)
    more = tr("“off” ends a rule, “unban” lifts a ban, and commas join several. Nothing changes until you confirm.")
    return Card(
        "help",
        tr("Changing a rule"),
        [Text("\n".join(lines)), Text(more), Text(tr("Sectors: {sectors}.", sectors=listed(sectors)), "quiet")],
        [[_rules_button()]],
    )


def draft_card(shown: ReadBack, why: str | None = None) -> Card:
    effects, where = _worth_showing(shown.effects), shown.book_label
    blocks: list[Block] = [Text(why)] if why else []
    promises = [_promise(each) for each in effects]
    shared = promises[0] if len(promises) > 1 and len(set(promises)) == 1 else ""
    blocks += [
        *(_item(each, "" if shared else when) for each, when in zip(effects, promises, strict=True)),
        Text(shared),
    ]
    if shown.assumed:
        blocks.append(Text(tr("Assumed: {assumed}.", assumed=listed(shown.assumed))))
    if shown.unread:
        parts = listed(f"“{part}”" for part in shown.unread)
        blocks.append(
            Text(tr("⚠️ Not understood, so not included: {parts}. /rules help lists what can be a rule.", parts=parts))
        )
    data = {"changes": [_effect_data(each) for each in effects], "unread": list(shown.unread)}
    if not shown.draft_id:
        return Card(
            "notice",
            tr("Nothing to change"),
            [*blocks, Text(where, "quiet")],
            [[_rules_button()]],
            data,
            book_id=shown.book_id,
        )
    blocks.append(
        Text(
            tr("{book}. Nothing changes unless you confirm by {time}.", book=where, time=short_time(shown.expires_at)),
            "quiet",
        )
    )
    count = sum(not each.is_idle for each in effects)
    buttons = [
        Button(tr("Confirm"), f"ruleyes:{shown.draft_id}:{REVISION}", "success"),
        Button(tr("Cancel"), f"ruleno:{shown.draft_id}:{REVISION}", "danger"),
    ]
    title = tr_plural("Change this rule?", "Change these {count} rules?", count)
    return Card("rule_change", title, blocks, [buttons], data, book_id=shown.book_id)


def confirmed_card(done: Confirmed) -> Card:
    book, effects = done.standing.book, _worth_showing(done.effects)
    waiting = {each.change.key: each for each in done.standing.waiting}
    waits = [waiting[each.after.key] for each in effects if each.wait]
    ends = {each.change.key: tr("Waits until {time}.", time=short_time(each.due_at)) for each in waits}
    # Unless some must wait, the title says it for all.
    at_once = tr("In force now.") if waits else ""
    blocks: list[Block] = [_item(each, ends[each.after.key] if each.wait else at_once) for each in effects]
    title = tr("✅ Confirmed · In force now")
    if waits:
        title = tr("✅ Confirmed · Waiting") if len(waits) == len(effects) else tr("✅ Confirmed · Partly in force")
    cancels = [_cancel(tr("Cancel: {label}", label=each.change.label), each) for each in waits[:3]]
    return Card(
        "notice",
        title,
        [*blocks, Text(book.label, "quiet")],
        [*in_rows(cancels, 1), [_rules_button()]],
        {"changes": [_effect_data(each) for each in effects]},
        book_id=book.id,
    )


def cancelled_card() -> Card:
    return Card("notice", tr("✖ Cancelled"), [Text(tr("No rule was changed."))], [[_rules_button()]])


def kept_card(book: Book, waiting: Waiting) -> Card:
    kept = present(book, *waiting.change.key)
    blocks = [Text(tr("{label} stays {figure}.", label=kept.label, figure=kept.shown)), Text(book.label, "quiet")]
    return Card("notice", tr("✖ That change is cancelled"), blocks, [[_rules_button()]], book_id=book.id)


def no_exception_card(standing: Standing) -> Card:
    text = tr(
        "A limit holds for every order, and nothing can skip it once. Loosening one is a separate change: "
        "you confirm it, it is logged, and it waits out the book's cooling period."
    )
    return Card("notice", tr("No, not even once"), [Text(text), Text(_timing(standing))], [[_rules_button()]])


def _rules_button() -> Button:
    return Button(tr("Rules"), "/rules")


def _worth_showing(effects: Sequence[Effect]) -> list[Effect]:
    """Earnings and risk are each one rule to a person, so a half that stays as it is gets no lines of its own."""
    idle: list[Effect] = []
    for pair in (EARNINGS, ("trade_risk_cap", _DOLLARS)):
        halves = [each for each in effects if each.after.field in pair]
        idle += [each for each in halves if each.is_idle and not each.repeats][: len(halves) - 1]
    return [each for each in effects if each not in idle]


def _item(effect: Effect, when: str) -> Item:
    lines = [*filter(None, [effect.sentence, when])]
    if effect.replaces:
        lines.append(tr("This cancels the change to {figure} that was waiting.", figure=effect.replaces.change.shown))
    if effect.delays_others:
        lines.append(tr("Changes that are already waiting get the longer period too."))
    return Item(_step(effect.before, effect.after), lines)


def _promise(effect: Effect) -> str:
    if effect.repeats:
        return tr("Already waiting, until {time}.", time=short_time(effect.repeats.due_at))
    if effect.before == effect.after:
        return tr("Already so.")
    if effect.wait:
        return tr("Looser: takes effect {period} after you confirm.", period=period(effect.wait))
    return tr("Looser: takes effect at once.") if effect.looser else tr("Takes effect at once.")


def _timing(standing: Standing) -> str:
    if until := standing.choosing_until:
        return tr(
            "This book is new: loosening has no wait until {time}, or its first approved trade.", time=short_time(until)
        )
    if standing.wait:
        return tr("Tightening holds at once; loosening waits {period}.", period=period(standing.wait))
    return tr("This book has no cooling period; /rules cooling 24h sets one.")


def _step(before: Change, after: Change) -> str:
    if before == after:
        return labelled(after.label, after.shown)
    # A sector with no cap of its own still has the general one, so "off" would mislead.
    first, second = (
        tr("general cap") if each.figure is None and each.subject else each.shown for each in (before, after)
    )
    return tr("{label}: {before} → {after}", label=after.label, before=first, after=second)


def _table(heading: str, rules: Sequence[Change]) -> Table:
    return Table([(heading, ""), *((each.label, each.shown) for each in rules)])


def _cancel(label: str, waiting: Waiting) -> Button:
    return Button(label, f"rulekeep:{waiting.id}:{REVISION}")


def _data(change: Change) -> dict[str, object]:
    return {"rule": change.field, "subject": change.subject or None, "figure": change.figure}


def _effect_data(effect: Effect) -> dict[str, object]:
    return _data(effect.after) | {"before": effect.before.figure, "wait_seconds": int(effect.wait.total_seconds())}
