"""A backtest's report, chart and trades."""

from collections.abc import Sequence
from decimal import Decimal

from bot.cards import Block, Card, Fields, File, Item, Table, Text
from bot.charts.pictures import Growth
from bot.spreadsheets import sheet
from core.metrics import CurveMetrics
from core.money import dollars, exactly, percent, signed_dollars, signed_percent, units
from core.wording import size_text
from trading.backtest.report import Part, Report

_COLUMNS = "symbol kind quantity signalled entered entry exited exit reason commission result".split()  # noqa: SIM905
_MOST_NAMED, _MOST_FAULTS = 6, 10
_UNKNOWN = "n/a"


def growth_of(report: Report) -> Growth:
    (first, last), lines = report.period, {"Test": report.walked.equity.tolist()}
    if report.spy is not None:
        lines["SPY"] = report.spy.tolist()
    title = f"Backtest: {report.setup.method}{', plain' * report.setup.plain}"
    subtitle = f"{first.day} {first:%b %Y} to {last.day} {last:%b %Y} · {_subject(report, 3)}"
    return Growth(title, subtitle, _source(report), report.walked.days.tolist(), lines)


def backtest_card(report: Report) -> Card:
    walked, setup, trades = report.walked, report.setup, report.trades
    gain, benchmark = walked.final_equity / setup.cash - 1, report.benchmark
    against = f", against SPY's {signed_percent(exactly(benchmark.total_return))}" if benchmark else ""
    passed_over = ", ".join(f"{cause} {count:,}" for cause, count in walked.passed_over.most_common())
    faults = report.faults[:_MOST_FAULTS]
    more = [f"{len(report.faults) - len(faults)} more like these."] * (len(report.faults) > len(faults))
    blocks: list[Block] = [
        Text(_terms(report)),
        Table(_measures(report.curve, benchmark)),
        Fields(
            [
                ("Trades", f"{trades.count:,}"),
                ("Win rate", _UNKNOWN if trades.win_rate is None else percent(trades.win_rate)),
                ("Profit factor", _UNKNOWN if trades.profit_factor is None else f"{trades.profit_factor:.2f}"),
            ]
        ),
        Table(_sums(report)),
        Table(_lines("By exit", report.by_ending)) if report.by_ending else Text(""),
        Text(passed_over and f"Signals not traded: {passed_over}."),
        Item("Data", [f"{report.bars:,} daily bars.{' No gaps or jumps.' * (not faults)}", *faults, *more]),
        Item("Caveats", [f"• {each}" for each in report.caveats]),
        Text(_source(report), "quiet"),
    ]
    # Or a strategy that hardly trades would take the credit for the yield on its cash.
    from_trades = walked.final_equity - setup.cash - walked.interest
    source = ", all of it interest" if from_trades <= 0 else ", mostly interest"
    title = f"Backtest: {signed_percent(gain)}{source * (gain > 0 and walked.interest > from_trades)}{against}"
    return Card("backtest", title, blocks, data=_data(report), file=_trades(report))


def _terms(report: Report) -> str:
    setup, (first, last) = report.setup, report.period
    rules = "Plain: market entries; no guard, critic or interest" if setup.plain else "With the guard and the critic"
    stop = setup.rules.default_stop
    return (
        f"{setup.method} on {_subject(report, _MOST_NAMED)}, {first} to {last}. "
        f"Each trade is {size_text(setup.size_in_force)}, with a stop at -{percent(stop)} and a target at "
        f"+{percent(stop * setup.rules.default_target_multiple)}. {rules}. "
        f"Slippage {units(setup.slippage * 10_000)} bp, commission {units(setup.commission_rate * 10_000)} bp."
    )


def _subject(report: Report, most: int) -> str:
    return ", ".join(report.symbols) if len(report.symbols) <= most else f"{len(report.symbols)} symbols"


def _source(report: Report) -> str:
    return f"Simulated fills · {report.source.removesuffix(' (replay)')}"


def _measures(curve: CurveMetrics, benchmark: CurveMetrics | None) -> list[list[str]]:
    def row(label: str, name: str, form: str) -> list[str]:
        values = (getattr(each, name, None) for each in (curve, benchmark))
        return [label, *(_UNKNOWN if each is None else form.format(each) for each in values)]

    return [
        ["", "Test", "SPY"],
        row("Return", "total_return", "{:+,.1%}"),
        row("CAGR", "cagr", "{:+,.1%}"),
        row("Drawdown", "max_drawdown", "{:.1%}"),
        row("Sharpe", "sharpe", "{:.2f}"),
        row("Sortino", "sortino", "{:.2f}"),
    ]


def _sums(report: Report) -> list[list[str]]:
    walked = report.walked
    return [
        ["Start", "", dollars(report.setup.cash)],
        *([f"{each.name.capitalize()}s", f"{each.trades:,}", signed_dollars(each.result)] for each in report.by_kind),
        *([["Interest", "", signed_dollars(walked.interest)]] if report.setup.pays_interest else []),
        ["End", "", dollars(walked.final_equity)],
    ]


def _lines(heading: str, parts: Sequence[Part]) -> list[list[str]]:
    rows = ([each.name.capitalize(), f"{each.trades:,}", signed_dollars(each.result)] for each in parts)
    return [[heading, "", ""], *rows]


def _data(report: Report) -> dict[str, object]:
    def figure(value: float | Decimal | None) -> Decimal | None:
        return None if value is None else round(Decimal(value), 6)

    def parts(each: Sequence[Part]) -> dict[str, object]:
        return {part.name: {"trades": part.trades, "result": part.result} for part in each}

    walked, curve, (first, last) = report.walked, report.curve, report.period
    return {
        "trades": report.trades.count,
        "final_equity": walked.final_equity,
        "total_return": figure(curve.total_return),
        "max_drawdown": figure(curve.max_drawdown),
        "benchmark_return": figure(report.benchmark.total_return if report.benchmark else None),
        "strategy": report.setup.method,
        "symbols": list(report.symbols),
        "from": first,
        "to": last,
        "cash": report.setup.cash,
        "interest": walked.interest,
        "cagr": figure(curve.cagr),
        "sharpe": figure(curve.sharpe),
        "sortino": figure(curve.sortino),
        "win_rate": figure(report.trades.win_rate),
        "profit_factor": figure(report.trades.profit_factor),
        "by_kind": parts(report.by_kind),
        "by_exit": parts(report.by_ending),
        "not_traded": dict(walked.passed_over),
        "data_quality": list(report.faults),
        "caveats": list(report.caveats),
    }


def _trades(report: Report) -> File:
    rows = (
        (
            *(each.instrument.symbol, each.instrument.kind, each.quantity, each.signalled, each.entered, each.entry),
            *(each.exited, each.exit, each.ending, each.commission, each.result),
        )
        for each in sorted(report.walked.trades, key=lambda each: (each.entered, each.instrument.symbol))
    )
    return File("backtest-trades.csv", sheet(_COLUMNS, rows))
