"""From what was said of an option to a request for one that is listed, quoted and within the budget."""

from dataclasses import replace
from datetime import date, datetime, timedelta
from decimal import Decimal

from core.chains import Chain
from core.clock import Clock
from core.dates import day_text
from core.errors import Choice, NoData, Unworkable
from core.instruments import Instrument
from core.language import tr, tr_later
from core.limits import OPTION_SIZE
from core.market import MarketData
from core.money import ONE, dollars, percent
from core.naming import name_of
from core.option_planning import may_spread, require_level, shares_instead, worst_debit
from core.options import Option, Right, is_expiring
from core.plans import TradePlan
from core.requests import Level, LevelKind, Size, SizeKind, Terms, TradeRequest
from core.snapshot import Snapshot
from core.spreads import NothingFits, Wish, candidates, expiries_for, further_out
from core.wording import instead
from market.option_pricing import greeks
from trading.snapshots import Snapshots

_OTHER_EXPIRIES_TRIED = 2
# Half of the gap between monthly expiries.
_NEAR_ENOUGH = timedelta(days=18)
# By whether there were several to choose from, and whether several were asked for.
_WOULD_COST = {
    (False, False): tr_later("The {name} would cost {cost}."),
    (False, True): tr_later("The {name} would cost {cost} for {count}."),
    (True, False): tr_later("The narrowest, the {name}, would cost {cost}."),
    (True, True): tr_later("The narrowest, the {name}, would cost {cost} for {count}."),
}


class Options:
    """Raises `Unworkable` with the nearest thing that would do, and `Unavailable` in an outage."""

    def __init__(self, market: MarketData, clock: Clock, snapshots: Snapshots) -> None:
        self._market, self._clock, self._snapshots = market, clock, snapshots

    async def choose(self, book_id: int, request: TradeRequest, wish: Wish) -> TradeRequest:
        """`request` is for the underlying, and comes back for the option."""
        underlying, right = request.instrument, wish.right or Right.CALL
        snapshot = await self._snapshots.take(book_id)
        require_level(underlying.symbol, right, bool(wish.is_spread), snapshot)
        shares = shares_instead(underlying.symbol, right)
        try:
            expiries = expiries_for(wish, await self._market.expiries(underlying), snapshot.now)
        except NoData as error:
            raise Unworkable(str(error), *[shares] * (underlying.is_tradable and underlying.can_split)) from None
        if not expiries:
            raise Unworkable(
                tr("{symbol} has no such expiry that is more than two days away.", symbol=underlying.symbol), shares
            )
        if wish.budget and not (request.terms.size and request.terms.size.kind is SizeKind.UNITS):
            request = replace(request, terms=replace(request.terms, size=Size(SizeKind.DOLLARS, wish.budget)))

        why = _missed_expiry(underlying, wish, expiries[0], snapshot.now)
        for expiry in expiries[: 1 + _OTHER_EXPIRIES_TRIED]:
            try:
                chain = await self._market.chain(underlying, expiry)
                options = candidates(wish, chain)
            except (NothingFits, NoData) as error:
                why = why or _no_fit(underlying, expiry, error)
                if isinstance(error, NothingFits) and error.nearest:
                    raise _with_nearest(why, request, error.nearest) from None
                continue
            if why:
                raise _with_nearest(why, request, options[0])
            return replace(request, instrument=await self._within_budget(request, wish, options, chain, snapshot))
        raise Unworkable(tr("{why} The expiries near it are no better.", why=why), shares)

    async def change(self, book_id: int, shown: TradeRequest, wish: Wish) -> TradeRequest:
        """For an edit. Exact prices were for the old legs, so they do not carry over to new ones."""
        option = Option.of(shown.instrument)
        limit, stop, target = map(_unless_a_price, (shown.terms.limit, shown.terms.stop, shown.terms.target))
        terms = Terms(shown.terms.size, limit, stop, target)
        underlying = await self._market.lookup(option.underlying)
        changed = await self.choose(book_id, replace(shown, instrument=underlying, terms=terms), wish.over(option))
        same_legs = changed.instrument == shown.instrument
        return replace(shown, terms=replace(shown.terms, size=changed.terms.size)) if same_legs else changed

    async def require_quoted(self, book_id: int, request: TradeRequest) -> Chain:
        """For an option whose legs are already settled: a symbol that was typed, or a card that is priced again."""
        option = Option.of(request.instrument)
        underlying = await self._market.lookup(option.underlying)
        if option.expiry in await self._market.expiries(underlying):
            chain = await self._market.chain(underlying, option.expiry)
            if not chain.fault(option):
                return chain
        # Asked for these very legs, `change` raises with the nearest that would do, unless quotes have just come.
        await self.change(book_id, request, Wish(on_the_day=True))
        return await self._market.chain(underlying, option.expiry)

    def described(self, plan: TradePlan, chain: Chain) -> TradePlan:
        option = Option.of(plan.instrument)
        legs = tuple(chain.by_contract[each] for each, _ in option.legs)
        now = self._clock.now()
        return replace(plan, legs=legs, greeks=greeks(option, chain, now), days_left=option.days_left(now))

    async def _within_budget(
        self, request: TradeRequest, wish: Wish, options: list[Option], chain: Chain, snapshot: Snapshot
    ) -> Instrument:
        size, rules = request.terms.size, snapshot.book.rules
        count = size.amount if size and size.kind is SizeKind.UNITS else ONE
        if (budget := wish.budget or _budget_in(size, snapshot.sure_equity)) is None:
            return options[0].instrument
        dealing = await self._snapshots.dealing(snapshot.book.id, options[0].instrument)

        def cost_of(option: Option) -> Decimal:
            return count * worst_debit(option.instrument, chain.market(option).ask, rules, dealing)

        if fits := next((each for each in options if cost_of(each) <= budget), None):
            return fits.instrument
        cheapest, choices = min(options, key=cost_of), []
        if not cheapest.short and may_spread(snapshot):
            spread = f"/spread ${cheapest.underlying} {cheapest.right} {cheapest.expiry} max {budget:.0f}"
            choices.append(Choice(tr("Try a spread, which costs less"), spread))
        elif cheapest.short and (
            cheaper := next((e for e in further_out(cheapest, chain) if cost_of(e) <= budget), None)
        ):
            label = tr("{strikes}, further out, for {cost}", strikes=cheaper.strikes, cost=dollars(cost_of(cheaper)))
            choices.append(instead(label, replace(request, instrument=cheaper.instrument)))
        if (cost := cost_of(cheapest)) <= rules.trade_premium_cap * snapshot.sure_equity:
            same = replace(request, instrument=cheapest.instrument)
            choices.append(instead(tr("Buy it for {cost}", cost=dollars(cost)), same, size=Size(SizeKind.UNITS, count)))
        why = tr("Nothing fits {budget}.", budget=dollars(budget))
        if not (wish.budget or size):
            why = tr(
                "Nothing fits the usual {share} of the book, {budget}.",
                share=percent(OPTION_SIZE),
                budget=dollars(budget),
            )
        form = _WOULD_COST[len(options) > 1, count > 1]
        raise Unworkable(
            why + " " + tr(form, name=name_of(cheapest.instrument), cost=dollars(cost), count=count),
            *choices or [shares_instead(cheapest.underlying, cheapest.right)],
        )


def _missed_expiry(underlying: Instrument, wish: Wish, nearest: date, now: datetime) -> str:
    """Why the nearest will not do unasked; empty if it will."""
    if wish.expiry in (None, nearest) or wish.later:
        return ""
    assert wish.expiry is not None
    if is_expiring(wish.expiry, now):
        return tr("The expiry guard would close an option of {day} at once.", day=day_text(wish.expiry))
    if wish.on_the_day:
        return tr("No {symbol} options expire on {day}.", symbol=underlying.symbol, day=day_text(wish.expiry))
    if abs(nearest - wish.expiry) > max(_NEAR_ENOUGH, (wish.expiry - now.date()) / 3):
        return tr("No {symbol} options expire near {day}.", symbol=underlying.symbol, day=day_text(wish.expiry))
    return ""


def _budget_in(size: Size | None, equity: Decimal) -> Decimal | None:
    """None for a count of contracts."""
    match size:
        case None:
            return equity * OPTION_SIZE
        case Size(SizeKind.DOLLARS | SizeKind.RISK_DOLLARS, amount):
            return amount
        case Size(SizeKind.PERCENT | SizeKind.RISK_PERCENT, amount):
            return equity * amount / 100
        case _:
            return None


def _unless_a_price(level: Level | None) -> Level | None:
    return None if level and level.kind is LevelKind.PRICE else level


def _no_fit(underlying: Instrument, expiry: date, error: Exception) -> str:
    if isinstance(error, NoData):
        return str(error)
    return tr("In the {symbol} options of {day}, {error}.", symbol=underlying.symbol, day=day_text(expiry), error=error)


def _with_nearest(why: str, request: TradeRequest, nearest: Option) -> Unworkable:
    instrument = nearest.instrument
    choice = instead(tr("{name} instead", name=name_of(instrument)), replace(request, instrument=instrument))
    return Unworkable(
        tr("{why} The nearest with usable quotes is the {name}.", why=why, name=name_of(instrument)), choice
    )
