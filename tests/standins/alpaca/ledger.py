"""Cash, holdings and assets, and what the working orders have claimed of them."""

from decimal import ROUND_DOWN, Decimal

from tests.standins.alpaca.orders import identity
from tests.standins.alpaca.wire import MULTIPLIER, NANO, OCC, ZERO, is_coin, multiplier, spelled, text, uuid

_COIN_FEE = Decimal("0.0025")
_SHORT_MARKUP = Decimal("1.03")
_PRICE_STEPS = {"BTC-USD": "1", "ETH-USD": "0.1"}


class Ledger:
    """Part of `Venue`, which declares the state."""

    def price(self, symbol):
        if OCC.fullmatch(symbol):
            return sum(self.bid_and_ask(symbol)) / 2
        price = self.prices.get(symbol)
        return None if price is None else Decimal(str(price))

    def held(self, symbol):
        return self._holding(symbol)[0]

    def reported(self, symbol):
        """The quantity and average cost as they were before any fill that still lags."""
        now = self.clock.now()
        for quantity, cost, at, lag in reversed(self._holdings.get(symbol, ())):
            if at + min(lag, self.position_lag) <= now:
                return quantity, cost
        return ZERO, ZERO

    def active(self, symbol, side):
        return [each for each in self._live if each.symbol == symbol and each.side == side and not each.is_waiting]

    def reserved(self, symbol, side, without=None):
        """The two exits of one group claim the same shares."""
        claims = {}
        for each in self.active(symbol, side):
            if each is not without:
                group = each.parent or each
                claims[group] = max(claims.get(group, ZERO), each.unfilled)
        return sum(claims.values(), ZERO)

    def cost_of(self, order):
        if _is_for_options(order):
            return order.unfilled * self._option_claim(order) * MULTIPLIER
        price = self._mark(order.symbol)
        if order.side == "sell":
            return order.unfilled * max(order.limit_price or ZERO, price * _SHORT_MARKUP)
        return order.unfilled * (order.limit_price or order.stop_price or price)

    def values(self):
        return {
            symbol: held * self._mark(symbol) * multiplier(symbol)
            for symbol in self._holdings
            if (held := self.held(symbol))
        }

    def account_json(self):
        values = self.values()
        equity = self.cash + sum(values.values())
        entries = [
            (each, self.cost_of(each)) for each in self._live if each.opens and not each.is_waiting and not each.ratio
        ]
        claims = [*values.items(), *((each.symbol, cost) for each, cost in entries)]
        lent = int(self.account.get("multiplier", 2))
        free = max(ZERO, equity - sum(_margin(symbol, value, lent) for symbol, value in claims))
        unspent = max(
            ZERO, self.cash - sum(cost for each, cost in entries if each.side == "buy" or _is_for_options(each))
        )
        figures = {
            "cash": self.cash,
            "equity": equity,
            "portfolio_value": equity,
            "last_equity": self._first_cash,
            "long_market_value": sum((value for value in values.values() if value > 0), ZERO),
            "short_market_value": sum((value for value in values.values() if value < 0), ZERO),
            "buying_power": free * lent,
            "regt_buying_power": free * min(lent, 2),
            "non_marginable_buying_power": min(free, unspent),
            "options_buying_power": min(free, unspent),
        }
        return {
            "id": uuid(1, 3),
            "account_number": "PA0000000001",
            "status": "ACTIVE",
            "crypto_status": "ACTIVE",
            "currency": "USD",
            "multiplier": "2",
            "shorting_enabled": True,
            "options_approved_level": 3,
            "options_trading_level": 3,
            "trading_blocked": False,
            "account_blocked": False,
            "trade_suspended_by_user": False,
            **{name: text(round(value, 2)) for name, value in figures.items()},
            **self.account,
        }

    def asset_json(self, symbol):
        coin, known_as = is_coin(symbol), identity(symbol)
        steps = {
            "min_order_size": "0.00001",
            "min_trade_increment": "0.000000001",
            "price_increment": _PRICE_STEPS.get(symbol, "0.000001"),
        }
        return {
            "id": known_as["asset_id"],
            "class": known_as["asset_class"],
            "exchange": "CRYPTO" if coin else "NYSE",
            "symbol": spelled(symbol),
            "name": spelled(symbol),
            "status": "active",
            "tradable": True,
            "fractionable": True,
            "marginable": not coin,
            "shortable": not coin,
            # The older `easy_to_borrow` flag is past its sunset date.
            **(steps if coin else {"borrow_status": "easy_to_borrow"}),
            **self.assets.get(symbol, {}),
        }

    def positions_json(self):
        reported = ((symbol, *self.reported(symbol)) for symbol in sorted(self._holdings))
        return [self._position_json(*each) for each in reported if each[1]] + self.extra_positions

    def _position_json(self, symbol, quantity, cost):
        price, long = self._mark(symbol) or cost, quantity > 0
        available = max(ZERO, abs(quantity) - self.reserved(symbol, "sell" if long else "buy"))
        shares = quantity * multiplier(symbol)
        gain = (price - cost) * shares
        figures = {
            "qty": quantity,
            "qty_available": available if long else -available,
            "avg_entry_price": cost,
            "cost_basis": cost * shares,
            "market_value": price * shares,
            "current_price": price,
            "lastday_price": price,
            "unrealized_pl": gain,
            "unrealized_plpc": gain / abs(cost * shares) if cost else ZERO,
            **dict.fromkeys(("change_today", "unrealized_intraday_pl", "unrealized_intraday_plpc"), ZERO),
        }
        return {
            **identity(symbol),
            "symbol": spelled(symbol, ""),
            "exchange": "CRYPTO" if is_coin(symbol) else "" if OCC.fullmatch(symbol) else "NYSE",
            "asset_marginable": not is_coin(symbol),
            "side": "long" if long else "short",
            **{name: text(round(value, 9)) for name, value in figures.items()},
        }

    def _option_claim(self, order):
        """Per share: a debit, or the strike that secures a put. A credit spread's margin is not modelled."""
        if order.side == "sell":
            contract = self.terms(order.symbol)
            return contract.strike if contract.right == "put" else ZERO
        return max(ZERO, order.limit_price or (self.net_touch(order) if order.legs else self.touch(order)))

    def _book(self, symbol, change, price):
        paid = change * price * multiplier(symbol)
        # The fee comes out of whatever is received.
        if is_coin(symbol) and change > 0:
            change = (change * (1 - _COIN_FEE)).quantize(NANO, ROUND_DOWN)
        elif is_coin(symbol):
            paid *= 1 - _COIN_FEE
        self.cash -= paid
        held, cost = self._holding(symbol)
        if held * change >= 0 and held + change:
            cost = (held * cost + change * price) / (held + change)
        elif abs(change) > abs(held):
            cost = price
        self._hold(symbol, held + change, cost, self.position_lag)

    def _hold(self, symbol, quantity, cost, lag):
        self._holdings.setdefault(symbol, []).append((quantity, cost, self.clock.now(), lag))

    def _holding(self, symbol):
        return self._holdings[symbol][-1][:2] if symbol in self._holdings else (ZERO, ZERO)

    def _mark(self, symbol):
        return self.price(symbol) or self._holding(symbol)[1]


def _is_for_options(order):
    return order.is_spread or bool(OCC.fullmatch(order.symbol))


def _margin(symbol, value, lent):
    """Nothing is lent on a coin or an option, and a short leg offsets the long one that covers it."""
    if not symbol or OCC.fullmatch(symbol):
        return value
    return abs(value) / (1 if is_coin(symbol) else lent)
