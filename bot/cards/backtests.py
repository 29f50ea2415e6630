"""A backtest's report, chart and trades."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from decimal import Decimal

from bot.cards import Block, Card, Fields, File, Item, Table, Text
from bot.charts.pictures import Growth
from bot.spreadsheets import sheet
from core.dates import date_text
from core.instruments import AssetKind
from core.language import listed, tr, tr_context, tr_later
from core.limits import AUTO_SPREAD_CONSENSUS, AUTO_SPREAD_RSI, OPTION_EXITS, OPTION_SIZE, UNDERLYING_STOP, Routing
from core.metrics import CurveMetrics
from core.money import ONE, dollars, exactly, percent, signed_dollars, signed_percent, units
from core.options import SHARES_A_CONTRACT, as_quoted
from core.sources import source_text
from core.wording import clauses, size_text
from trading.backtest.account import Trade
from trading.backtest.report import Part, Report

_COLUMNS = (
    *("symbol", "kind", "quantity", "signalled", "entered", "entry", "exited", "exit", "reason", "commission"),
    *("result", "multiplier", "prices"),
)
_MOST_NAMED, _MOST_FAULTS = 6, 10
_MODELLED = "modelled"
_KINDS = {
    AssetKind.STOCK: tr_later("Stocks"),
    AssetKind.FUND: tr_later("Funds"),
    AssetKind.COIN: tr_later("Coins"),
    AssetKind.OPTION: tr_later("Spreads"),
}


def growth_of(report: Report) -> Growth:
    (first, last), lines = report.period, {tr("Test"): report.walked.equity.tolist()}
    if report.spy is not None:
        lines["SPY"] = report.spy.tolist()
    kind = [report.setup.method, *[tr("plain")] * report.setup.plain, *[tr("modelled spreads")] * _has_spreads(report)]
    span = tr("{first} to {last}", first=date_text(first, with_year=True), last=date_text(last, with_year=True))
    title, subtitle = tr("Backtest: {what}", what=listed(kind)), f"{span} · {_subject(report, 3)}"
    return Growth(title, subtitle, _source(report), report.walked.days.tolist(), lines)


def backtest_card(report: Report) -> Card:
    walked, setup, trades = report.walked, report.setup, report.trades
    passed_over, fell_back = _counts(walked.passed_over), _counts(walked.fell_back)
    faults, unshown = report.faults[:_MOST_FAULTS], len(report.faults) - _MOST_FAULTS
    bars = tr("{count:,} daily bars.", count=report.bars) + f" {tr('No gaps or jumps.')}" * (not faults)
    blocks: list[Block] = [
        Text(_terms(report)),
        Text(_routing(report) if setup.is_hybrid else ""),
        Table(_measures(report.curve, report.benchmark)),
        Fields(
            [
                (tr_context("a count", "Trades"), f"{trades.count:,}"),
                (tr("Win rate"), tr("n/a") if trades.win_rate is None else percent(trades.win_rate)),
                (tr("Profit factor"), tr("n/a") if trades.profit_factor is None else f"{trades.profit_factor:.2f}"),
            ]
        ),
        Table(_sums(report)),
        Table(_endings(report.by_ending)) if report.by_ending else Text(""),
        Text(tr("* At modelled prices.") * _has_spreads(report), "quiet"),
        Text(fell_back and tr("Shares in place of a spread: {counts}.", counts=fell_back)),
        Text(passed_over and tr("Signals not traded: {counts}.", counts=passed_over)),
        Item(tr("Data"), [bars, *faults, *[tr("{count} more like these.", count=unshown)] * (unshown > 0)]),
        Item(tr("Caveats"), [f"• {each}" for each in report.caveats]),
        Text(_source(report), "quiet"),
    ]
    return Card("backtest", _title(report), blocks, data=_data(report), file=_trades(report))


def _title(report: Report) -> str:
    walked, cash = report.walked, report.setup.cash
    parts = [signed_percent(walked.final_equity / cash - 1)]
    # Or a strategy that hardly trades would take the credit for the yield on its cash.
    from_trades = walked.final_equity - cash - walked.interest
    if walked.final_equity > cash and walked.interest > from_trades:
        parts.append(tr("all of it interest") if from_trades <= 0 else tr("mostly interest"))
    if report.benchmark:
        parts.append(tr("against SPY's {gain}", gain=signed_percent(exactly(report.benchmark.total_return))))
    title = tr("Backtest: {what}", what=clauses(parts))
    return tr("{title} (option prices modelled)", title=title) if _has_spreads(report) else title


def _terms(report: Report) -> str:
    setup, (first, last), stop = report.setup, report.period, report.setup.rules.default_stop
    subject = _subject(report, _MOST_NAMED)
    sentences = (
        tr("{method} on {symbols}, {first} to {last}.", method=setup.method, symbols=subject, first=first, last=last),
        tr(
            "{trade} is {size}, with a stop at -{stop} and a target at +{target}.",
            trade=tr("Each trade in shares") if setup.is_hybrid else tr("Each trade"),
            size=size_text(setup.size_in_force),
            stop=percent(stop),
            target=percent(stop * setup.rules.default_target_multiple),
        ),
        tr("Plain: market entries; no guard, critic or interest.")
        if setup.plain
        else tr("With the guard and the critic."),
        tr(
            "Slippage {slippage} bp, commission {commission} bp.",
            slippage=units(setup.slippage * 10_000),
            commission=units(setup.commission_rate * 10_000),
        ),
    )
    return " ".join(sentences)


def _routing(report: Report) -> str:
    routing, idea, none = report.setup.routing_in_force, tr("an idea"), [tr("No spread was traded.")]
    if routing is Routing.AUTO:
        idea = tr(
            "an idea with a consensus of {consensus:.2f} or more and RSI above {rsi}",
            consensus=AUTO_SPREAD_CONSENSUS,
            rsi=AUTO_SPREAD_RSI,
        )
        none.append(tr("Routing option tries one for every idea."))
    terms = tr(
        "Routing {routing}: {idea} is a call spread where one passes, for up to {size} of equity at modelled prices. "
        "It closes at ±{exits}, on the ladder, with its stock down {fall}, or near expiry.",
        routing=routing.name.lower(),
        idea=idea,
        size=percent(OPTION_SIZE),
        exits=percent(OPTION_EXITS),
        fall=percent(UNDERLYING_STOP),
    )
    return " ".join([terms, *none * (not _has_spreads(report))])


def _has_spreads(report: Report) -> bool:
    return any(each.is_modelled for each in report.by_kind)


def _counts(causes: Counter[str]) -> str:
    """A cause is also a key of `--json`, so it is English until here."""
    return listed(f"{tr(cause)} {count:,}" for cause, count in causes.most_common())


def _subject(report: Report, most: int) -> str:
    return listed(report.symbols) if len(report.symbols) <= most else tr("{count} symbols", count=len(report.symbols))


def _source(report: Report) -> str:
    modelled = [tr("modelled options")] * _has_spreads(report)
    return " · ".join([tr("Simulated fills"), *modelled, source_text(report.source.removesuffix(" (replay)"))])


def _measures(curve: CurveMetrics, benchmark: CurveMetrics | None) -> list[list[str]]:
    def row(label: str, name: str, form: str) -> list[str]:
        values = (getattr(each, name, None) for each in (curve, benchmark))
        return [label, *(tr("n/a") if each is None else form.format(each) for each in values)]

    return [
        ["", tr("Test"), "SPY"],
        row(tr("Return"), "total_return", "{:+,.1%}"),
        row(tr("CAGR"), "cagr", "{:+,.1%}"),
        row(tr("Drawdown"), "max_drawdown", "{:.1%}"),
        row(tr("Sharpe"), "sharpe", "{:.2f}"),
        row(tr("Sortino"), "sortino", "{:.2f}"),
    ]


def _sums(report: Report) -> list[list[str]]:
    walked = report.walked
    return [
        [tr_context("of a backtest", "Start"), "", dollars(report.setup.cash)],
        *(_line(tr(_KINDS[AssetKind(each.name)]), each) for each in report.by_kind),
        *([[tr("Interest"), "", signed_dollars(walked.interest)]] if report.setup.pays_interest else []),
        [tr_context("of a backtest", "End"), "", dollars(walked.final_equity)],
    ]


def _endings(parts: Sequence[Part]) -> list[list[str]]:
    return [[tr("By exit"), "", ""], *(_line(tr(each.name).capitalize(), each) for each in parts)]


def _line(name: str, part: Part) -> list[str]:
    return [name + "*" * part.is_modelled, f"{part.trades:,}", signed_dollars(part.result)]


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
