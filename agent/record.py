"""The desk's own record, in words for a model. It reads stored settlements, and settles nothing."""

from collections.abc import Sequence

from core.instruments import BENCHMARK
from core.money import signed_percent
from core.performance import ENOUGH
from core.scorecard import Score, Settlement, by_fate, by_rating, score


def record_lines(record: Sequence[Settlement]) -> list[tuple[str, str]]:
    """A label and its figures for each kind of verdict and idea that there is, and a caution if they are few."""
    groups = {f"Past {rating.label} verdicts": each for rating, each in by_rating(record).items()}
    groups |= {f"Past {fate} ideas": each for fate, each in by_fate(record).items()}
    lines = [(label, _text(each)) for label, each in groups.items() if each.settled or each.open]
    if lines and score(record).settled < ENOUGH:
        lines.append(("Past record", "too few to prove anything"))
    return lines


def _text(group: Score) -> str:
    parts = [f"{group.open} not settled yet"] * bool(group.open)
    if group.result is not None:
        beside = "unknown" if group.benchmark is None else signed_percent(group.benchmark)
        average = f"average {signed_percent(group.result)}, {BENCHMARK} {beside}"
        parts.insert(0, f"{group.right} of {group.settled} right, {average}")
    return "; ".join(parts)
