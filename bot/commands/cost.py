"""What models have cost, and the caps on it."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from decimal import Decimal

from agent.budget import RESEARCH, Feature
from agent.models.prices import CEILING
from bot.cards import Block, Button, Card, Item, Table, Text, refresh
from bot.cards.layout import labelled
from bot.chatgpt.wording import plan_cost_text
from bot.commands.declare import Call, Subject
from core.errors import BadInput
from core.language import capitalised, tr, tr_later
from core.limits import MEMBER_SHARE
from core.messages import Usage
from core.money import ZERO, cost_text, dollars
from storage import people, spending
from storage.spending import Use

commands = Subject("Research")

_BAR = 10
_PERIODS = {"day": tr_later("Day"), "week": tr_later("Week"), "month": tr_later("Month")}
_CAPS = {
    "day": "day",
    "daily": "day",
    "week": "week",
    "weekly": "week",
    "month": "month",
    "monthly": "month",
    "runs": "runs",
}


@commands.command("cost", "/cost · /cost day $2 · /cost runs 10 · /cost month off", reads=True)
async def cost(call: Call) -> Card:
    """What models have cost, against the caps."""
    if call.words:
        await _set_cap(call)
    budget, is_owner = call.desk.budget, call.person.role == "owner"
    now, share = budget.clock.now(), 1 if is_owner else MEMBER_SHARE
    uses, totals = dict[str, list[Use]](), dict[str, tuple[Decimal, Decimal]]()
    for period in budget.periods():
        everyones = await spending.since(call.desk.db.reader, period.start, now)
        uses[period.name] = [each for each in everyones if is_owner or each.person_id == call.person_id]
        totals[period.name] = sum((each.spent for each in uses[period.name]), ZERO), period.cap * share
    bars = [
        (tr(_PERIODS[name]), _bar(*each), f"{cost_text(each[0])}/" + (dollars(each[1]) if each[1] else tr("no cap")))
        for name, each in totals.items()
    ]
    by_feature = _summed(uses["month"], lambda each: each.feature)
    blocks: list[Block] = [Table(bars), *_breakdown(tr("This month, by feature"), by_feature)]
    by_member: dict[str, tuple[Decimal, int]] = {}
    if is_owner:
        names = {each.person_id: await _name_of(call, each.person_id) for each in uses["month"]}
        by_member = _summed(uses["month"], lambda each: names[each.person_id])
        blocks += _breakdown(tr("By member"), by_member) if len(by_member) > 1 else []
    if most := budget.caps().runs:
        blocks.append(
            Text(
                tr(
                    "Research runs today: {done} of {total}.",
                    done=sum(e.runs for e in uses["day"] if e.feature in RESEARCH),
                    total=most,
                )
            )
        )
    blocks += _unpriced(call) if is_owner else []
    configuration = call.desk.configuration
    if is_owner and any(map(configuration.is_plan, (configuration.chosen("chat"), configuration.chosen("research")))):
        blocks.append(Text(plan_cost_text()))
    note = (
        tr("A tenth is kept for monitoring; /cost day $2 changes a cap.")
        if is_owner
        else tr("These are your share, a fifth.")
    )
    return Card(
        "cost",
        tr("Models have cost {cost} today", cost=cost_text(totals["day"][0])),
        [*blocks, Text(" ".join([note, tr("Days turn in New York.")]), "quiet")],
        [[refresh("/cost"), Button(tr("Reports"), "/reports")]],
        {
            **{name: {"spent": spent, "cap": cap or None} for name, (spent, cap) in totals.items()},
            "by_feature": {name: spent for name, (spent, _) in by_feature.items()},
            "by_member": {name: spent for name, (spent, _) in by_member.items()},
        },
    )


async def _set_cap(call: Call) -> None:
    call.require_owner()
    call.require_serving()
    words = call.words.lower().split()
    name = next((_CAPS[each] for each in words if each in _CAPS), None)
    amounts = [each for each in words if each not in (*_CAPS, "a", "per", "cap", "limit", "to")]
    typed = "0" if amounts in (["off"], ["none"]) else " ".join(amounts)
    found = re.fullmatch(r"[0-9]{1,6}" if name == "runs" else r"\$?([0-9]{1,6}(\.[0-9]{1,2})?|\.[0-9]{1,2})\$?", typed)
    if not (name and found):
        raise BadInput(tr("Name a cap and an amount, such as /cost day $2, /cost runs 10 or /cost month off."))
    configuration = call.desk.configuration
    if configuration.cost_cap(name).by == "the environment":
        raise BadInput(tr("COST_{cap}_LIMIT in the environment sets that cap, so change it there.", cap=name.upper()))
    await configuration.save(**{f"cost_{name}_limit": typed.strip("$")})


def _bar(spent: Decimal, cap: Decimal) -> str:
    filled = min(_BAR, max(int(spent > 0), round(spent / cap * _BAR))) if cap else 0
    return "█" * filled + "░" * (_BAR - filled) if cap else ""


def _summed(uses: Sequence[Use], key: Callable[[Use], str]) -> dict[str, tuple[Decimal, int]]:
    sums = defaultdict[str, tuple[Decimal, int]](lambda: (ZERO, 0))
    for each in uses:
        spent, runs = sums[key(each)]
        sums[key(each)] = spent + each.spent, runs + each.runs
    return dict(sorted(sums.items(), key=lambda each: -each[1][0]))


def _breakdown(heading: str, sums: dict[str, tuple[Decimal, int]]) -> list[Block]:
    labels, lines = {each.value: each.label for each in Feature}, []
    for name, (spent, runs) in sums.items():
        label, cost = labels.get(name, name), cost_text(spent)
        if name in RESEARCH:
            cost = tr("{cost} for {runs}, {average} each", cost=cost, runs=runs, average=cost_text(spent / runs))
        lines.append(labelled(capitalised(label), cost))
    return [Item(heading, lines)] if lines else []


async def _name_of(call: Call, person_id: int | None) -> str:
    person = await people.find(call.desk.db.reader, person_id) if person_id else None
    return (
        tr("The desk, and erased")
        if person is None
        else tr("You")
        if person.id == call.person_id
        else tr("{name} (no. {number})", name=person.name, number=person.id).strip()
    )


def _unpriced(call: Call) -> list[Block]:
    configuration, budget, unknown = call.desk.configuration, call.desk.budget, set[str]()
    free = list[Block]()
    for name in configuration.names_in_use:
        try:
            profile = configuration.profile(name)
        except BadInput:
            continue
        if profile.provider.name == "custom" and not budget.prices.cost(profile, Usage(1, 1), budget.clock.now()):
            free.append(
                Text(
                    tr(
                        "{model} counts as free, so no cap holds it. If it bills you, set AGENT_PRICES.",
                        model=profile.model,
                    )
                )
            )
        unknown |= set() if budget.prices.is_known(profile, budget.clock.now()) else {profile.model}
    dear = (
        tr(
            "⚠️ {model} has no known price, so it counts at ${input} in and ${output} out for a million tokens. "
            "AGENT_PRICES sets the real one.",
            model=each,
            input=CEILING.input,
            output=CEILING.output,
        )
        for each in unknown
    )
    return [*free, *map(Text, dear)]
