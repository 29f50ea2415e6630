"""A book's performance, as a card and as a chart."""

from collections.abc import Callable, Sequence
from decimal import Decimal

from bot.cards import Block, Button, Card, Fields, Table, Text, paging
from bot.charts.pictures import Growth
from core.dates import day_text, month_text
from core.instruments import BENCHMARK
from core.language import capitalised, listed, tr, tr_context, tr_later, tr_plural
from core.limits import SLIPPAGE
from core.metrics import CurveMetrics
from core.money import cost_text, dollars, percent, signed_dollars, signed_percent
from core.people import Book
from core.performance import ENOUGH, HINDSIGHT, Period, Record, Stretch
from core.sources import source_text

_ROWS = 10
_VIEWS = {Period.DAY: tr_later("By day"), Period.WEEK: tr_later("By week"), Period.MONTH: tr_later("By month")}
_HEADINGS = {Period.DAY: tr_later("Day"), Period.WEEK: tr_later("Week"), Period.MONTH: tr_later("Month")}


def performance_card(record: Record, book: Book, period: Period | None, page: int, is_replay: bool) -> Card:
    """With no period, the measures of the whole."""
    whole, first, last = record.whole, record.points[0], record.points[-1]
    if len(record.points) < 2:
        why = tr(
            "There is no earlier close in {source}. Equity is {equity}.",
            source=_history_source(record),
            equity=dollars(last.equity),
        )
        data = {"equity": last.equity, "total_return": None, "benchmark_return": None, "trades": record.trades.count}
        return Card(
            "performance", tr("Nothing to measure yet"), [Text(why)], [[Button(tr("Balance"), "/balance")]], data
        )
    gain = f"{signed_dollars(whole.gain)} ({change_text(whole.change)})"
    title = beside_benchmark(gain, change_text(whole.benchmark))
    since = tr_plural(
        "Since the close on {day}: {count:,} session.",
        "Since the close on {day}: {count:,} sessions.",
        record.sessions,
        day=day_text(first.day, with_year=True),
    )
    views = [Button(tr(_VIEWS[each]), f"/performance {each}", in_place=True) for each in Period if each is not period]
    blocks: list[Block] = [Text(since)]
    if period:
        stretches = record.by(period)[::-1]
        page = min(page, (len(stretches) - 1) // _ROWS + 1)
        shown = stretches[(page - 1) * _ROWS : page * _ROWS]
        blocks.append(
            Table([(tr(_HEADINGS[period]), tr("P&L"), tr("You"), BENCHMARK), *(_row(each, period) for each in shown)])
        )
        summary = Button(tr("Summary"), "/performance", in_place=True)
        buttons = [[*views, summary], paging(f"/performance {period}", page, len(stretches) > page * _ROWS)]
    else:
        shown, buttons = [], [views, [Button(tr("Scorecard"), "/scorecard"), Button(tr("History"), "/history")]]
        blocks += [Fields(_of_the_curve(record)), Fields(_of_the_trades(record))]
    blocks += [Text("\n".join(_warnings(record, is_replay))), Text(_method(record, book), "quiet")]
    periods = [
        {"start": each.start, "gain": each.gain, "return": figure(each.change), "benchmark": figure(each.benchmark)}
        for each in shown
    ]
    return Card("performance", title, blocks, buttons, _data(record) | {"periods": periods})


def performance_chart(record: Record, book: Book, source: str) -> Growth:
    points, known = record.points, list[float]()
    lines: dict[str, Sequence[float]] = {tr("You"): [float(each.growth) for each in points]}
    if record.whole.benchmark is not None:
        # A gap would end the line of its drawdown, so a day with no price keeps the one before.
        for each in points:
            known.append(float(each.benchmark or known[-1]))
        lines[BENCHMARK] = known
    since = tr("Since {day}, without deposits", day=day_text(points[0].day, with_year=True))
    return Growth(book.label, since, capitalised(source_text(source)), [each.day for each in points], lines)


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
    rows = [(tr("Equity"), dollars(record.points[-1].equity))]
    if record.paid_in:
        rows.append((tr("Paid in") if record.paid_in > 0 else tr("Taken out"), dollars(abs(record.paid_in))))
    rows.append((tr("Max drawdown"), beside_benchmark(_fall(curve), _fall(beside))))
    if curve.cagr is not None and not record.missing_days:
        rows.append((tr_context("a rate of return", "A year"), signed_percent(Decimal(curve.cagr))))
    return rows


def _of_the_trades(record: Record) -> list[tuple[str, str]]:
    trades = record.trades
    if trades.win_rate is None or trades.expectancy is None:
        return [(tr("Closed trades"), tr("none yet"))]
    return [
        (tr("Closed trades"), f"{trades.count:,}"),
        (tr("Win rate"), percent(trades.win_rate)),
        (tr("Profit factor"), tr("no loss yet") if trades.profit_factor is None else f"{trades.profit_factor:,.2f}"),
        (tr("Expectancy"), tr("{amount} a trade", amount=signed_dollars(trades.expectancy))),
    ]


def beside_benchmark(own: str, beside: str) -> str:
    return tr("{own}, {benchmark} {beside}", own=own, benchmark=BENCHMARK, beside=beside)


def trades_counted(count: int) -> str:
    return tr_plural("{count:,} trade", "{count:,} trades", count)


def too_few(count: int, counted: Callable[[int], str]) -> str:
    return tr_plural(
        "⚠️ {these} proves nothing: under {enough}, luck can explain any result.",
        "⚠️ {these} prove nothing: under {enough}, luck can explain any result.",
        count,
        these=counted(count),
        enough=ENOUGH,
    )


def _warnings(record: Record, is_replay: bool) -> list[str]:
    lines = [too_few(record.trades.count, trades_counted)] if 0 < record.trades.count < ENOUGH else []
    if not record.trades.count:
        lines.append(tr("⚠️ With no closed trade, this says nothing of skill."))
    if record.unknown_trades:
        lines.append(tr("⚠️ Left out: {trades} whose cost I never saw.", trades=trades_counted(record.unknown_trades)))
    if symbols := record.history.estimated:
        lines.append(tr("⚠️ Counted at the last known price on some days: {symbols}.", symbols=listed(symbols)))
    if record.missing_days:
        lines.append(
            tr_plural(
                "⚠️ No figure for {count:,} session; the drawdown may have been deeper.",
                "⚠️ No figure for {count:,} sessions; the drawdown may have been deeper.",
                record.missing_days,
            )
        )
    return lines + [f"⚠️ {tr(HINDSIGHT)}"] * is_replay


def _method(record: Record, book: Book) -> str:
    fees = record.history.fees
    costs = (
        tr("whatever the broker charged") if fees is None else tr("{fees} of commissions and fees", fees=dollars(fees))
    )
    if book.broker == "paper":
        after = tr(
            "After costs: {costs}, and {slippage} slippage on market and stop orders.",
            costs=costs,
            slippage=percent(SLIPPAGE),
        )
    elif record.trades.count:
        after = tr("After costs: {costs}, though the figures of trades are before them.", costs=costs)
    else:
        after = tr("After costs: {costs}.", costs=costs)
    models = tr("Not taken off: {cost} that you spent on models.", cost=cost_text(record.model_cost))
    method = tr(
        "Time-weighted, so deposits are not profit. {benchmark} includes dividends. From {source}.",
        benchmark=BENCHMARK,
        source=_history_source(record),
    )
    return " ".join([after, *[models] * bool(record.model_cost), method])


def _history_source(record: Record) -> str:
    return tr(record.history.source)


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
    day, month = stretch.start, month_text(stretch.start)
    if period is Period.MONTH:
        start = tr("{month} {day:%y}", month=month, day=day)
    else:
        start = tr("{day:%d} {month}", month=month, day=day)
    return start, amount, *changes


def change_text(fraction: Decimal | None) -> str:
    return tr("unknown") if fraction is None else signed_percent(fraction)


def _fall(curve: CurveMetrics | None) -> str:
    return tr("unknown") if curve is None else percent(Decimal(curve.max_drawdown))
