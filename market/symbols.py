"""From a name as people type it to one instrument."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from core.errors import Ambiguous, BadInput, Choice, UnknownSymbol
from core.instruments import AssetKind, Instrument
from core.language import tr, tr_later
from core.market import Listing, MarketData
from core.options import Option
from core.typed_text import tidy
from market.derivatives import PERPETUAL_SUFFIX
from market.directory import CHINESE_NAMES, DIRECTORY

_LONGEST_NAME = 60
_SUGGESTIONS = 3
_SYMBOL_SHAPE = re.compile(r"\^?[A-Z0-9][A-Z0-9&]{0,11}([.=-][A-Z]{1,4}){0,2}")
_COMPANY_SUFFIXES = re.compile(
    r"\b(the|inc|corp|corporation|co|company|plc|ltd|limited|holdings?|group|stock|shares?)\b|(?<=.)的?(股票|公司|集团)$"
)
_COINS = {s.removesuffix("-USD"): s for s, entry in DIRECTORY.items() if entry.instrument.kind is AssetKind.COIN}
# In words, then as TradingView, ccxt and OKX write them.
_PERPETUALS = tuple(
    re.compile(each)
    for each in (
        r"([A-Z0-9]+?)(?:[-/_ ]?USD[TC]?)?[-/_ ]?PERP(?:ETUAL)?S?(?: FUTURES?)?",
        r"(\w+?)(?:[-/]?USD[TC]?)? ?永续(?:合约)?",
        r"PERP(?:ETUAL)?S? (?:ON )?([A-Z0-9]+?)(?:[-/]?USD[TC]?)?",
        r"(?:[A-Z]+:)?([A-Z0-9]+?)USD[TC]?\.P",
        r"([A-Z0-9]+)/USD[TC]?:USD[TC]",
        r"([A-Z0-9]+)-USD[TC]?-SWAP",
    )
)
_SPELLINGS = {"XAUUSD": "GC=F", "XAU/USD": "GC=F", "XAGUSD": "SI=F", "VIX": "^VIX", "SPX": "^GSPC"}
_AMBIGUOUS: dict[str, tuple[Choice, ...]] = {
    "GOLD": (
        Choice(tr_later("GLD, the gold fund"), "GLD"),
        Choice(tr_later("Gold futures"), "GC=F"),
        Choice(tr_later("The stock GOLD"), "$GOLD"),
    ),
    "SILVER": (Choice(tr_later("SLV, the silver fund"), "SLV"), Choice(tr_later("Silver futures"), "SI=F")),
    "OIL": (Choice(tr_later("USO, the oil fund"), "USO"), Choice(tr_later("Crude futures"), "CL=F")),
    "LTC": (Choice(tr_later("Litecoin"), "LTC-USD"), Choice(tr_later("The stock LTC"), "$LTC")),
    "LINK": (Choice(tr_later("Chainlink"), "LINK-USD"), Choice(tr_later("The stock LINK"), "$LINK")),
}
_AMBIGUOUS |= {"黄金": _AMBIGUOUS["GOLD"][:2], "白银": _AMBIGUOUS["SILVER"], "原油": _AMBIGUOUS["OIL"]}


def name_key(name: str) -> str:
    """The same for `Coca-Cola Company (The)` and `coca cola`."""
    return re.sub(r"\W", "", _COMPANY_SUFFIXES.sub("", name.casefold()))


_BY_NAME = {name_key(name): symbol for symbol, entry in DIRECTORY.items() for name in entry.names}
_BY_NAME |= {name: symbol for symbol, names in CHINESE_NAMES.items() for name in names}


def spelled(typed: str) -> str:
    """The symbol that these words mean as far as spelling alone can tell. Raises `Ambiguous`."""
    words = tidy(typed).strip("\"'“”?!.,。")
    explicit = words.startswith("$")
    symbol = words.removeprefix("$").upper()
    if symbol in _AMBIGUOUS:
        if explicit:
            return symbol
        choices = tuple(Choice(tr(each.label), each.words) for each in _AMBIGUOUS[symbol])
        raise Ambiguous(tr("“{words}” can mean several things; which one?", words=words), words, choices)
    if symbol in _SPELLINGS:
        return _SPELLINGS[symbol]
    if derivative := _derivative(symbol):
        return derivative
    if pair := re.fullmatch(r"([A-Z0-9]+)[/-]USD[TC]?", symbol):
        return f"{pair[1]}-USD"
    if (base := re.sub(r"USD[TC]?$", "", symbol)) in _COINS:
        return _COINS[base]
    # A dot before A, B or C marks a share class; before anything else, an exchange.
    if share_class := re.fullmatch(r"([A-Z]{1,5})[./ ]([ABC])", symbol):
        return f"{share_class[1]}-{share_class[2]}"
    if explicit or symbol in DIRECTORY:
        return symbol
    return _BY_NAME.get(name_key(words)) or _BY_NAME.get(name_key(words.removesuffix("'s")), symbol)


def _derivative(typed: str) -> str | None:
    if option := Option.named(typed):
        return option.instrument.symbol
    base = next((found[1] for each in _PERPETUALS if (found := each.fullmatch(typed))), None)
    if base is None:
        return None
    named = _BY_NAME.get(name_key(base), "")
    return (named.removesuffix("-USD") if named in _COINS.values() else base) + PERPETUAL_SUFFIX


def listings_named(name: str, instruments: Iterable[Instrument]) -> list[Listing]:
    key = name_key(name)
    return [Listing(each.symbol, each.name) for each in instruments if key and name_key(each.name).startswith(key)]


async def resolve(market: MarketData, typed: str, familiar: Iterable[Instrument] = ()) -> Instrument:
    """Raises `Ambiguous`, `UnknownSymbol` with suggestions, or `Unavailable` in an outage.

    What is `familiar` (held or watched) resolves without the source, so an outage cannot hold up an exit.
    """
    if not typed.strip() or len(typed) > _LONGEST_NAME:
        raise BadInput(tr("Name one symbol or company, such as NVDA or nvidia."))
    for instrument in (familiar := list(familiar)):
        if typed.upper() == instrument.symbol and typed.upper() not in _COINS:
            return instrument
    symbol, key = spelled(typed), name_key(typed)
    for instrument in familiar:
        if symbol == instrument.symbol or key == name_key(instrument.name):
            return instrument
    if _SYMBOL_SHAPE.fullmatch(symbol) or Option.named(symbol):
        try:
            return await market.lookup(symbol)
        except UnknownSymbol:
            if symbol in DIRECTORY or symbol.endswith(PERPETUAL_SUFFIX):
                raise UnknownSymbol(typed) from None
    listings = await market.search(tidy(typed).removeprefix("$"))
    if named := _only_match(key, listings):
        return await market.lookup(named)
    raise UnknownSymbol(typed, _suggestions(symbol, key, listings))


def _only_match(key: str, listings: Sequence[Listing]) -> str | None:
    """A company's whole name, preferring its US listing. Anything looser is only ever suggested."""
    exact = [listing.symbol for listing in listings if key and name_key(listing.name) == key]
    candidates = [symbol for symbol in exact if "." not in symbol] or exact
    return candidates[0] if len(candidates) == 1 else None


def _suggestions(symbol: str, key: str, listings: Sequence[Listing]) -> tuple[Choice, ...]:
    names = {known: entry.instrument.name for known, entry in DIRECTORY.items()}
    near = [known for known in DIRECTORY if sorted(known) == sorted(symbol)]
    near += [_BY_NAME[name] for name in get_close_matches(key, _BY_NAME, n=2, cutoff=0.75)]
    near += [listing.symbol for listing in listings]
    near += get_close_matches(symbol, DIRECTORY, n=2, cutoff=0.75)
    names |= {listing.symbol: listing.name for listing in listings}
    chosen = [each for each in dict.fromkeys(near) if each != symbol][:_SUGGESTIONS]
    return tuple(Choice(f"{each} · {names[each][:24]}", each) for each in chosen)


def known_symbol(typed: str) -> str | None:
    """The built-in symbol that these words name, if they surely name one."""
    try:
        return symbol if (symbol := spelled(typed)) in DIRECTORY else None
    except Ambiguous:
        return None


def leading_name(text: str) -> int:
    """How many of its first words surely name one symbol; 0 if none do."""
    words = [each.rstrip(":,.;") for each in text.split(maxsplit=3)[:3]]
    # "Apple corp" may be a name, but a name never ends in a mark such as `<`.
    named = (n for n in range(len(words), 0, -1) if words[n - 1][-1:].isalnum() and known_symbol(" ".join(words[:n])))
    return next(named, int(bool(words and re.fullmatch(r"\$[A-Za-z^]\S*", words[0]))))


def completions(typed: str, familiar: Iterable[Instrument]) -> dict[str, str]:
    """The words with their unfinished end made a symbol, and its name. The longest end that fits is used."""
    known: list[tuple[Instrument, tuple[str, ...]]] = [(each, (each.name,)) for each in familiar]
    known += [(each.instrument, each.names + CHINESE_NAMES.get(symbol, ())) for symbol, each in DIRECTORY.items()]
    words, found = typed.split(" "), dict[str, str]()
    for kept in range(len(words)):
        start = " ".join(words[kept:]).removeprefix("$").casefold()
        for instrument, names in known:
            if any(name.casefold().startswith(start) for name in (instrument.symbol, *names)):
                found.setdefault(" ".join([*words[:kept], instrument.symbol]).strip(), instrument.name)
        if found:
            break
    return found
