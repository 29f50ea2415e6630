"""A backtest's report, chart and trades."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from decimal import Decimal

from bot.cards import Block, Card, Fields, File, Item, Table, Text
from bot.charts.pictures import Growth
from bot.spreadsheets import sheet
from core.limits import AUTO_SPREAD_CONSENSUS, AUTO_SPREAD_RSI, OPTION_EXITS, OPTION_SIZE, UNDERLYING_STOP, Routing
from core.metrics import CurveMetrics
from core.money import ONE, dollars, exactly, percent, signed_dollars, signed_percent, units
from core.options import SHARES_A_CONTRACT, as_quoted
from core.wording import size_text
from trading.backtest.account import Trade
from trading.backtest.report import Part, Report

_COLUMNS = (
    *("symbol", "kind", "quantity", "signalled", "entered", "entry", "exited", "exit", "reason", "commission"),
    *("result", "multiplier", "prices"),
)
_MOST_NAMED, _MOST_FAULTS = 6, 10
_UNKNOWN, _MODELLED = "n/a", "modelled"


def growth_of(report: Report) -> Growth:
    (first, last), lines = report.period, {"Test": report.walked.equity.tolist()}
    if report.spy is not None:
        lines["SPY"] = report.spy.tolist()
    title = (
        f"Backtest: {report.setup.method}{', plain' * report.setup.plain}{', modelled spreads' * _has_spreads(report)}"
    )
    subtitle = f"{first.day} {first:%b %Y} to {last.day} {last:%b %Y} · {_subject(report, 3)}"
    return Growth(title, subtitle, _source(report), report.walked.days.tolist(), lines)


def backtest_card(report: Report) -> Card:
    walked, setup, trades = report.walked, report.setup, report.trades
    gain, benchmark = walked.final_equity / setup.cash - 1, report.benchmark
    against = f", against SPY's {signed_percent(exactly(benchmark.total_return))}" if benchmark else ""
    passed_over, fell_back = _counts(walked.passed_over), _counts(walked.fell_back)
    faults = report.faults[:_MOST_FAULTS]
    more = [f"{len(report.faults) - len(faults)} more like these."] * (len(report.faults) > len(faults))
    blocks: list[Block] = [
        Text(_terms(report)),
        Text(_routing(report) if setup.is_hybrid else ""),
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
        Text("* At modelled prices." * _has_spreads(report), "quiet"),
        Text(fell_back and f"Shares in place of a spread: {fell_back}."),
        Text(passed_over and f"Signals not traded: {passed_over}."),
        Item("Data", [f"{report.bars:,} daily bars.{' No gaps or jumps.' * (not faults)}", *faults, *more]),
        Item("Caveats", [f"• {each}" for each in report.caveats]),
        Text(_source(report), "quiet"),
    ]
    # Or a strategy that hardly trades would take the credit for the yield on its cash.
    from_trades = walked.final_equity - setup.cash - walked.interest
    source = ", all of it interest" if from_trades <= 0 else ", mostly interest"
    title = f"Backtest: {signed_percent(gain)}{source * (gain > 0 and walked.interest > from_trades)}{against}"
    title += " (option prices modelled)" * _has_spreads(report)
    return Card("backtest", title, blocks, data=_data(report), file=_trades(report))


def _terms(report: Report) -> str:
    setup, (first, last) = report.setup, report.period
    rules = "Plain: market entries; no guard, critic or interest" if setup.plain else "With the guard and the critic"
    stop = setup.rules.default_stop
    return (
        f"{setup.method} on {_subject(report, _MOST_NAMED)}, {first} to {last}. "
        f"Each trade{' in shares' * setup.is_hybrid} is {size_text(setup.size_in_force)}, with a stop at "
        f"-{percent(stop)} and a target at +{percent(stop * setup.rules.default_target_multiple)}. {rules}. "
        f"Slippage {units(setup.slippage * 10_000)} bp, commission {units(setup.commission_rate * 10_000)} bp."
    )


def _routing(report: Report) -> str:
    routing, strongest = report.setup.routing_in_force, ""
    none = " No spread was traded."
    if routing is Routing.AUTO:
        strongest = f" with a consensus of {AUTO_SPREAD_CONSENSUS:.2f} or more and RSI above {AUTO_SPREAD_RSI}"
        none += " Routing option tries one for every idea."
    return (
        f"Routing {routing.name.lower()}: an idea{strongest} is a call spread where one passes, for up to "
        f"{percent(OPTION_SIZE)} of equity at modelled prices. It closes at ±{percent(OPTION_EXITS)}, on the ladder, "
        f"with its stock down {percent(UNDERLYING_STOP)}, or near expiry.{none * (not _has_spreads(report))}"
    )


def _has_spreads(report: Report) -> bool:
    return any(each.is_modelled for each in report.by_kind)


def _counts(causes: Counter[str]) -> str:
    return ", ".join(f"{cause} {count:,}" for cause, count in causes.most_common())


def _subject(report: Report, most: int) -> str:
    return ", ".join(report.symbols) if len(report.symbols) <= most else f"{len(report.symbols)} symbols"


def _source(report: Report) -> str:
    modelled = " · modelled options" * _has_spreads(report)
    return f"Simulated fills{modelled} · {report.source.removesuffix(' (replay)')}"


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
        *(_line("spreads" if each.is_modelled else f"{each.name}s", each) for each in report.by_kind),
        *([["Interest", "", signed_dollars(walked.interest)]] if report.setup.pays_interest else []),
        ["End", "", dollars(walked.final_equity)],
    ]


def _lines(heading: str, parts: Sequence[Part]) -> list[list[str]]:
    return [[heading, "", ""], *(_line(each.name, each) for each in parts)]


def _line(name: str, part: Part) -> list[str]:
    return [name.capitalize() + "*" * part.is_modelled, f"{part.trades:,}", signed_dollars(part.result)]


def _data(report: Report) -> dict[str, object]:
    def figure(value: float | Decimal | None) -> Decimal | None:
        return None if value is None else round(Decimal(value), 6)

    def parts(each: Sequence[Part]) -> dict[str, object]:
        return {
            part.name: {"trades": part.trades, "result": part.result}
            | ({"prices": _MODELLED} if part.is_modelled else {})
            for part in each
        }

    walked, curve, (first, last) = report.walked, report.curve, report.period
    return {
        "trades": report.trades.count,
        "final_equity": walked.final_equity,
        "total_return": figure(curve.total_return),
        "max_drawdown": figure(curve.max_drawdown),
        "benchmark_return": figure(report.benchmark.total_return if report.benchmark else None),
        "strategy": report.setup.method,
        "routing": report.setup.routing_in_force.name.lower(),
        "option_prices": _MODELLED if report.setup.is_hybrid else None,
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
        "shares_instead": dict(walked.fell_back),
        "data_quality": list(report.faults),
        "caveats": list(report.caveats),
    }


def _trades(report: Report) -> File:
    trades = sorted(report.walked.trades, key=lambda each: (each.entered, each.instrument.symbol))
    return File("backtest-trades.csv", sheet(_COLUMNS, map(_row, trades)))


def _row(trade: Trade) -> tuple[str | Decimal | date, ...]:
    """A spread's prices are per share, as everywhere else."""
    instrument = trade.instrument
    entry, exit_ = (as_quoted(instrument, each) for each in (trade.entry, trade.exit))
    return (
        *(instrument.symbol, instrument.kind, trade.quantity, trade.signalled, trade.entered, entry),
        *(trade.exited, exit_, trade.ending, trade.commission, trade.result),
        *((SHARES_A_CONTRACT, _MODELLED) if trade.is_modelled else (ONE, "market")),
    )
