"""Where a figure came from and how late it is: as it is stored, and as it is shown."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from core.language import pattern_of, tr, tr_context, tr_later
from core.limits import STALE_AFTER
from core.market import Bar, Earnings, Headline, Quote, Session

LIVE_WITHIN = timedelta(minutes=2)


def with_delay(feed: str, as_of: datetime, session: Session, now: datetime, closed: str = "at the close") -> str:
    """A quote's `source`. The delay is the price's own age, whatever its vendor promises."""
    # Just after the bell, an earlier price may be a delayed feed's; later on, it is a thin stock's last.
    slack = STALE_AFTER if now - session.closes > STALE_AFTER else LIVE_WITHIN
    if not session.is_open(now) and session.closes - as_of <= slack:
        return f"{feed}, {closed}"
    if now - as_of <= LIVE_WITHIN:
        return f"{feed}, live"
    minutes = (now - as_of) // timedelta(minutes=1)
    if minutes < 120:
        return f"{feed}, {minutes} min late"
    return f"{feed}, {minutes // 60} hours old" if minutes < 48 * 60 else f"{feed}, {minutes // (24 * 60)} days old"


def feed_of(source: str) -> str:
    """Without its delay."""
    return source.partition(", ")[0]


# Every phrase that a source can hold, beside its vendor's name.
_SOURCE_PHRASES = {
    pattern_of(phrase): phrase
    for phrase in (
        tr_later("{source} (replay)"),
        tr_later("Alpaca and {source}"),
        tr_later("{source} midpoint"),
        tr_later("simulated market"),
        tr_later("recorded data"),
        tr_later("Yahoo Finance history"),
        tr_later("Alpaca crypto"),
        tr_later("Alpaca indicative (not exchange quotes)"),
        tr_later("Alpaca's portfolio history"),
        tr_later("the paper ledger and daily closes"),
        tr_later("the desk's own daily marks"),
        tr_later("Bybit testnet"),
        tr_later("at the close"),
        tr_later("last trade of the session"),
        tr_later("last known price"),
        tr_later("modelled"),
        tr_later("up to 15 min late"),
        tr_later("often 15 min late"),
        tr_later("{minutes} min late"),
        tr_later("{hours} hours old"),
        tr_later("{days} days old"),
    )
}


def source_text(source: str) -> str:
    """A `source`, or what `sources_of` gave, in the spoken language. What it does not know stays as it is."""
    comma, semicolon = tr_context("between a source and its delay", ", "), tr_context("between sources", "; ")
    return semicolon.join(comma.join(map(_phrase_text, each.split(", "))) for each in source.split("; "))


def _phrase_text(words: str) -> str:
    for pattern, phrase in _SOURCE_PHRASES.items():
        if found := pattern.fullmatch(words):
            return tr(phrase, **{name: _phrase_text(value) for name, value in found.groupdict().items()})
    return tr_context("a price with no delay", "live") if words == "live" else words


def sources_of(figures: Iterable[Quote | Bar | Headline | Earnings], otherwise: str, width: int | None = None) -> str:
    """Each source that gave one of them, once. Where that is wider than `width`, their names alone."""
    sources = dict.fromkeys(each.source or otherwise for each in figures)
    with_delays = {feed_of(each) for each in sources if each != feed_of(each)}
    text = "; ".join(each for each in sources if each not in with_delays) or otherwise
    return text if width is None or len(text) <= width else "; ".join(dict.fromkeys(map(feed_of, sources)))
