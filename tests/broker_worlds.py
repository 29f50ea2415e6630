"""Each broker, as the shared suite meets it."""

from dataclasses import dataclass, field

from tests.alpaca_world import AlpacaWorld
from tests.bybit_world import BybitWorld
from tests.robinhood_world import RobinhoodWorld
from tests.world import World


@dataclass(frozen=True)
class Entry:
    # A real broker's has `connect(stack)`, which starts its `server` and points the desk at it.
    world: type[World]
    # A symbol that it deals in. The account holds $100,000.
    subject: str
    # What `needs` may ask for:
    # stocks, coins: it deals in them.
    # stops: it holds a stop. links: it ties exits to an entry and to each other. moves: it reprices one in place.
    # reserves: what an exit covers cannot be sold. pays in full: a purchase costs its whole price in cash.
    can: frozenset[str]
    # By dotted name: the pauses that no test should wait for.
    patches: dict[str, object] = field(default_factory=dict)


_EVERYTHING = frozenset({"stocks", "coins", "stops", "links", "moves", "reserves", "pays in full"})

BROKERS = {
    "paper": Entry(World, "KO", _EVERYTHING),
    "alpaca": Entry(AlpacaWorld, "KO", _EVERYTHING, {"brokers.alpaca.broker.SETTLING_SECONDS": (0,)}),
    "robinhood": Entry(
        RobinhoodWorld,
        "SOL-USD",
        frozenset({"coins", "stops", "reserves", "pays in full"}),
        {"brokers.robinhood.broker.SETTLING_SECONDS": (0,)},
    ),
    "bybit": Entry(
        BybitWorld,
        "ETH-PERP",
        frozenset({"stops", "links", "moves"}),
        {"brokers.perps.broker.SETTLING_SECONDS": (0,)},
    ),
}
