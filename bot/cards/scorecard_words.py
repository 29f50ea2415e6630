"""The scorecard's headlines, and its account of how it scores."""

from collections.abc import Sequence
from decimal import Decimal

from bot.cards.layout import labelled
from bot.cards.performance import beside_benchmark, change_text
from core.instruments import BENCHMARK
from core.language import listed, tr, tr_context, tr_later, tr_plural
from core.limits import SLIPPAGE
from core.money import percent, signed_dollars, signed_percent
from core.scorecard import HOLD_BAND, IDEA_DAYS, VERDICT_DAYS, Fate, Score, Settlement, score

_NONE = {
    Fate.APPROVED: tr_later("no approved idea"),
    Fate.REJECTED: tr_later("no rejected idea"),
    Fate.EXPIRED: tr_later("no expired idea"),
    Fate.BLOCKED: tr_later("no blocked idea"),
}


def fate_text(fate: Fate) -> str:
    return {
        Fate.APPROVED: tr_context("an idea", "approved"),
        Fate.REJECTED: tr_context("an idea", "rejected"),
        Fate.EXPIRED: tr_context("an idea", "expired"),
        Fate.BLOCKED: tr_context("an idea", "blocked"),
    }[fate]


def ideas_counted(count: int) -> str:
    return tr_plural("{count:,} idea", "{count:,} ideas", count)


def verdicts_counted(count: int) -> str:
    return tr_plural("{count:,} verdict", "{count:,} verdicts", count)


def rate_text(fraction: Decimal | None) -> str:
    return "?" if fraction is None else f"{fraction:.0%}"


def gain_text(gain: Decimal, group: Score) -> str:
    beside = tr("unknown") if group.benchmark_gain is None else signed_dollars(group.benchmark_gain)
    return beside_benchmark(signed_dollars(gain), beside)


def answer_text(fate: Fate, group: Score, symbol: str | None) -> str:
    if not group.count:
        return tr("There is {none} to score", none=_on(tr(_NONE[fate]), symbol))
    if group.gain is None:
        those = _those(fate, _on(ideas_counted(group.count), symbol), group.settled or group.count)
        if not group.open:
            return tr("No difference: {those} never filled", those=those)
        return tr_plural(
            "Too early to say: {those} is not settled",
            "Too early to say: {those} are not settled",
            group.count,
            those=those,
        )
    settled = tr_plural("{count:,} settled idea", "{count:,} settled ideas", group.settled)
    those = _those(fate, _on(settled if group.open else ideas_counted(group.settled), symbol), group.settled)
    made = {"those": those, "gain": gain_text(group.gain, group)}
    if group.gain > 0:
        return tr("Up: {those} would have made {gain}", **made)
    if group.gain < 0:
        return tr("Down: {those} would have made {gain}", **made)
    return tr("Level: {those} would have made {gain}", **made)


def contrast_text(ideas: Sequence[Settlement], symbol: str | None) -> str:
    taken = score(each for each in ideas if each.setup.fate is Fate.APPROVED)
    passed = score(each for each in ideas if each.setup.fate is not Fate.APPROVED)
    averages = [
        f"{name} {signed_percent(group.result)} ({BENCHMARK} {change_text(group.benchmark)})"
        for name, group in ((fate_text(Fate.APPROVED), taken), (tr("not taken"), passed))
        if group.result is not None
    ]
    if not averages:
        return tr("Too early: nothing is settled yet, of {ideas}", ideas=_on(ideas_counted(len(ideas)), symbol))
    subject = _on(tr("The average idea"), symbol)
    return labelled(subject, listed(averages))


def verdicts_title(whole: Score, runs: int, symbol: str | None) -> str:
    if not whole.count:
        counted = tr_plural("{count:,} run", "{count:,} runs", runs)
        return tr("No verdict to score, after {runs}", runs=_on(counted, symbol))
    if not whole.settled:
        return tr("Too early: none of {verdicts} is settled", verdicts=_on(verdicts_counted(whole.count), symbol))
    return tr(
        "{right:,} of {verdicts} right ({rate}), at {confidence} confidence",
        right=whole.right,
        verdicts=_on(verdicts_counted(whole.settled), symbol),
        rate=rate_text(whole.hit_rate),
        confidence=rate_text(whole.confidence),
    )


def ideas_method() -> str:
    return tr(
        "Each idea is taken when its card was shown, and held to its own stop or target, or for {weeks} weeks. "
        "N counts the settled, Avg is their average return, and {benchmark} is over the same days. "
        "After costs: commission, and {slippage} slippage on market and stop orders. "
        "Your real trades are in /performance.",
        weeks=IDEA_DAYS // 7,
        benchmark=BENCHMARK,
        slippage=percent(SLIPPAGE),
    )


def verdicts_method() -> str:
    return tr(
        "Each verdict is followed to its own stop or target, or for your horizon ({weeks} weeks if you gave none). "
        "A Sell counts as a short. A Hold is right if the price stays within {band} over {weeks} weeks. "
        "N counts the settled, Avg is their average return, and {benchmark} is over the same days. "
        "After {slippage} slippage each way.",
        weeks=VERDICT_DAYS // 7,
        band=percent(HOLD_BAND),
        benchmark=BENCHMARK,
        slippage=percent(SLIPPAGE),
    )


def _those(fate: Fate, ideas: str, count: int) -> str:
    return {
        Fate.APPROVED: tr("the {ideas} you approved", ideas=ideas),
        Fate.REJECTED: tr("the {ideas} you rejected", ideas=ideas),
        Fate.EXPIRED: tr("the {ideas} that expired", ideas=ideas),
        Fate.BLOCKED: tr_plural("the {ideas} that was blocked", "the {ideas} that were blocked", count, ideas=ideas),
    }[fate]


def _on(things: str, symbol: str | None) -> str:
    return tr("{things} on {symbol}", things=things, symbol=symbol) if symbol else things
