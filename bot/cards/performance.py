"""A book's performance, as a card and as a chart."""

from collections.abc import Sequence
from decimal import Decimal

from bot.cards import Block, Button, Card, Fields, Table, Text, paging
from bot.charts.pictures import Growth
from core.briefs import BENCHMARK
from core.dates import day_text
from core.limits import SLIPPAGE
from core.metrics import CurveMetrics
from core.money import cost_text, dollars, percent, signed_dollars, signed_percent
from core.people import Book
from core.performance import ENOUGH, HINDSIGHT, Period, Record, Stretch

_ROWS = 10
_LABELS = {Period.DAY: "%d %b", Period.WEEK: "%d %b", Period.MONTH: "%b %y"}


def performance_card(record: Record, book: Book, period: Period | None, page: int, is_replay: bool) -> Card:
    """With no period, the measures of the whole."""
    whole, first, last = record.whole, record.points[0], record.points[-1]
    if len(record.points) < 2:
        why = f"There is no earlier close in {record.history.source}. Equity is {dollars(last.equity)}."
        data = {"equity": last.equity, "total_return": None, "benchmark_return": None, "trades": record.trades.count}
        return Card("performance", "Nothing to measure yet", [Text(why)], [[Button("Balance", "/balance")]], data)
    title = f"{signed_dollars(whole.gain)} ({change_text(whole.change)}), {BENCHMARK} {change_text(whole.benchmark)}"
    since = f"Since the close on {day_text(first.day, with_year=True)}: {counted(record.sessions, 'session')}."
    views = [Button(f"By {each}", f"/performance {each}", in_place=True) for each in Period if each is not period]
    blocks: list[Block] = [Text(since)]
    if period:
        stretches = record.by(period)[::-1]
        page = min(page, (len(stretches) - 1) // _ROWS + 1)
        shown = stretches[(page - 1) * _ROWS : page * _ROWS]
        blocks.append(Table([(period.capitalize(), "P&L", "You", BENCHMARK), *(_row(each, period) for each in shown)]))
        summary = Button("Summary", "/performance", in_place=True)
        buttons = [[*views, summary], paging(f"/performance {period}", page, len(stretches) > page * _ROWS)]
    else:
        shown, buttons = [], [views, [Button("Scorecard", "/scorecard"), Button("History", "/history")]]
        blocks += [Fields(_of_the_curve(record)), Fields(_of_the_trades(record))]
    blocks += [Text("\n".join(_warnings(record, is_replay))), Text(_method(record, book), "quiet")]
    periods = [
        {"start": each.start, "gain": each.gain, "return": figure(each.change), "benchmark": figure(each.benchmark)}
        for each in shown
    ]
    return Card("performance", title, blocks, buttons, _data(record) | {"periods": periods})


def performance_chart(record: Record, book: Book, source: str) -> Growth:
    points, known = record.points, list[float]()
    lines: dict[str, Sequence[float]] = {"You": [float(each.growth) for each in points]}
    if record.whole.benchmark is not None:
        # A gap would end the line of its drawdown, so a day with no price keeps the one before.
        for each in points:
            known.append(float(each.benchmark or known[-1]))
        lines[BENCHMARK] = known
    since = f"Since {day_text(points[0].day, with_year=True)}, without deposits"
    return Growth(book.label, since, source, [each.day for each in points], lines)


def figure(fraction: Decimal | float | None) -> Decimal | None:
    """For a card's data."""
    return None if fraction is None else round(Decimal(fraction), 6) + 0


def narrow_percent(fraction: Decimal | None, places: int = 1) -> str:
    """For a table, where a big figure gives up its decimals."""
    if fraction is None:
        return "?"
    places = (
        0 if abs(fraction) >= Decimal("0.995") else min(places, 1) if abs(fraction) >= Decimal("0.0995") else places
    )
    return f"{round(fraction * 100, places) + 0:+f}%"


def _of_the_curve(record: Record) -> list[tuple[str, str]]:
    curve, beside = record.curve, record.benchmark_curve
    rows = [("Equity", dollars(record.points[-1].equity))]
    if record.paid_in:
        rows.append(("Paid in" if record.paid_in > 0 else "Taken out", dollars(abs(record.paid_in))))
    rows.append(("Max drawdown", f"{_fall(curve)}, {BENCHMARK} {_fall(beside)}"))
    if curve.cagr is not None and not record.missing_days:
        rows.append(("A year", signed_percent(Decimal(curve.cagr))))
    return rows


def _of_the_trades(record: Record) -> list[tuple[str, str]]:
    trades = record.trades
    if trades.win_rate is None or trades.expectancy is None:
        return [("Closed trades", "none yet")]
    return [
        ("Closed trades", f"{trades.count:,}"),
        ("Win rate", percent(trades.win_rate)),
        ("Profit factor", "no loss yet" if trades.profit_factor is None else f"{trades.profit_factor:,.2f}"),
        ("Expectancy", f"{signed_dollars(trades.expectancy)} a trade"),
    ]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def too_few(count: int, noun: str) -> str:
    return f"⚠️ {counted(count, noun)} prove{'s' * (count == 1)} nothing: under {ENOUGH}, luck can explain any result."


def _warnings(record: Record, is_replay: bool) -> list[str]:
    lines = [too_few(record.trades.count, "trade")] if 0 < record.trades.count < ENOUGH else []
    if not record.trades.count:
        lines.append("⚠️ With no closed trade, this says nothing of skill.")
    if record.unknown_trades:
        lines.append(f"⚠️ Left out: {counted(record.unknown_trades, 'trade')} whose cost I never saw.")
    if symbols := record.history.estimated:
        lines.append(f"⚠️ Counted at the last known price on some days: {', '.join(symbols)}.")
    if record.missing_days:
        lines.append(f"⚠️ No figure for {counted(record.missing_days, 'session')}; the drawdown may have been deeper.")
    return lines + [f"⚠️ {HINDSIGHT}"] * is_replay


def _method(record: Record, book: Book) -> str:
    fees = record.history.fees
    costs = "whatever the broker charged" if fees is None else f"{dollars(fees)} of commissions and fees"
    if book.broker == "paper":
        costs += f", and {percent(SLIPPAGE)} slippage on market and stop orders"
    elif record.trades.count:
        costs += ", though the figures of trades are before them"
    models = f" Not taken off: {cost_text(record.model_cost)} that you spent on models." if record.model_cost else ""
    return (
        f"After costs: {costs}.{models} Time-weighted, so deposits are not profit. {BENCHMARK} includes dividends. "
        f"From {record.history.source}."
    )


def _data(record: Record) -> dict[str, object]:
    whole, trades = record.whole, record.trades
    return {
        "since": whole.start,
        "sessions": record.sessions,
        "equity": record.points[-1].equity,
        "gain": whole.gain,
        "net_deposits": record.paid_in,
        "total_return": figure(whole.change),
        "benchmark_return": figure(whole.benchmark),
        "max_drawdown": figure(record.curve.max_drawdown),
        "trades": trades.count,
        "win_rate": figure(trades.win_rate),
        "profit_factor": figure(trades.profit_factor),
        "expectancy": trades.expectancy,
        "fees": record.history.fees,
    }


def _row(stretch: Stretch, period: Period) -> tuple[str, str, str, str]:
    gain = stretch.gain
    amount = f"{gain / 10**6:+,.1f}M" if abs(gain) >= 999_999 else f"{round(gain) + 0:+,}"
    changes = narrow_percent(stretch.change, 2), narrow_percent(stretch.benchmark, 2)
    return format(stretch.start, _LABELS[period]), amount, *changes


def change_text(fraction: Decimal | None) -> str:
    return "unknown" if fraction is None else signed_percent(fraction)


def _fall(curve: CurveMetrics | None) -> str:
    return "unknown" if curve is None else percent(Decimal(curve.max_drawdown))
