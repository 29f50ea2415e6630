"""What to call an instrument when a service searches by words and knows no tickers."""

import re

from core.instruments import AssetKind, Instrument
from market.directory import DIRECTORY

_LEGAL_FORM = re.compile(
    r"(,? (inc|incorporated|corp|corporation|(& )?co|(& )?company|plc|ltd|limited|ag|se|s\.?a|n\.?v)\.?| \(the\))+$",
    re.IGNORECASE,
)
_LONGEST_NAME = 80


def names_of(instrument: Instrument) -> tuple[str, ...]:
    """As a journalist would write them, the usual one first."""
    if instrument.symbol in DIRECTORY:
        return DIRECTORY[instrument.symbol].names
    name = " ".join(instrument.name.replace('"', " ").split())[:_LONGEST_NAME]
    if instrument.kind is AssetKind.COIN:
        # Yahoo names the pair: "Uniswap USD".
        return (re.sub(r"[ -][A-Z]{3}$", "", name),)
    return (_LEGAL_FORM.sub("", name).removeprefix("The "),)
