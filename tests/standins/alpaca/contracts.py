"""The listed option contracts, their quotes, and what becomes of one that is held to its end."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal

from core.clock import NEW_YORK
from core.options import Contract, Right
from market.modelled_chains import fridays, modelled_quotes
from tests.standins.alpaca.orders import identity
from tests.standins.alpaca.wire import CENT, MULTIPLIER, OCC, ZERO, invalid, not_found, spelled, stamp, text, uuid

_SATURDAY, _VOLATILITY = 5, 0.3
_SETTLES_AT = time(17)


class Contracts:
    """Part of `Venue`. Each underlying in `strikes` has calls and puts for the coming thirteen Fridays."""

    def open_contracts(self):
        self.strikes, self.in_pennies = {}, {"AAPL", "NVDA", "SPY"}
        # By OCC symbol: a bid and an ask in place of the model's; fields in place of the usual ones.
        self.option_quotes, self.contracts = {}, {}
        # Alpaca may end a page anywhere short of the limit.
        self.contracts_page = 10_000
        # Oldest first. On a paper account they show only the next day.
        self.activities, self.activity_lag = [], timedelta(0)

    def terms(self, symbol):
        """None unless it is, or once was, listed."""
        if not (found := OCC.fullmatch(symbol or "")):
            return None
        underlying = next((each for each in self.strikes if each.replace("-", "") == found[1]), None)
        expiry, strike = date.fromisoformat(f"20{found[2]}"), Decimal(found[4]) / 1000
        if strike not in self.strikes.get(underlying, ()) or expiry not in fridays(min(expiry, self.today())):
            return None
        return Contract(underlying, expiry, Right.CALL if found[3] == "C" else Right.PUT, strike)

    def listed(self, underlying):
        return [
            f"{underlying.replace('-', '')}{expiry:%y%m%d}{right}{int(strike * 1000):08}"
            for expiry in fridays(self.today())
            for right in "CP"
            for strike in self.strikes.get(underlying, ())
        ]

    def bid_and_ask(self, symbol):
        if symbol in self.option_quotes:
            return tuple(Decimal(str(each)) for each in self.option_quotes[symbol])
        contract = self.terms(symbol)
        (quote,) = modelled_quotes([contract], self.price(contract.underlying), _VOLATILITY, self.clock.now())
        return quote.bid, quote.ask

    def touch(self, order):
        """The far side of the market, which is the only price that Alpaca's paper account fills at."""
        return self.bid_and_ask(order.symbol)[order.side == "buy"]

    def net_touch(self, order):
        """A spread's, for each one of it: negative for a credit."""
        return sum(leg.sign * leg.ratio * self.touch(leg) for leg in order.legs)

    def today(self):
        return self.clock.now().astimezone(NEW_YORK).date()

    def contract_json(self, symbol):
        if (contract := self.terms(symbol)) is None:
            raise not_found(f"option contract {symbol} not found")
        is_active = contract.expiry >= self.today()
        return {
            "id": identity(symbol)["asset_id"],
            "symbol": symbol,
            "name": symbol,
            "status": "active" if is_active else "inactive",
            "tradable": is_active,
            "expiration_date": str(contract.expiry),
            "root_symbol": OCC.fullmatch(symbol)[1],
            "underlying_symbol": spelled(contract.underlying),
            "underlying_asset_id": identity(contract.underlying)["asset_id"],
            "type": str(contract.right),
            "style": "american",
            "strike_price": text(contract.strike),
            "multiplier": "100",
            "size": "100",
            **self.contracts.get(symbol, {}),
        }

    def contracts_json(self, query):
        weekend = self.today() + timedelta(days=(_SATURDAY - self.today().weekday()) % 7)
        first, last = query.get("expiration_date_gte", str(date.min)), query.get("expiration_date_lte", str(weekend))
        rows = [
            row
            for underlying in self.strikes
            if spelled(underlying) in query["underlying_symbols"].split(",")
            and query.get("ppind") in (None, str(underlying in self.in_pennies).lower())
            for row in map(self.contract_json, self.listed(underlying))
            if first <= row["expiration_date"] <= last
            and row["status"] == "active"
            and all(query.get(name, row[name]) == row[name] for name in ("type", "root_symbol", "expiration_date"))
        ]
        start = int(query.get("page_token", 0))
        end = start + min(int(query.get("limit", 100)), self.contracts_page)
        return {"option_contracts": rows[start:end], "next_page_token": str(end) if end < len(rows) else None}

    def activities_json(self, query):
        if (size := int(query.get("page_size", 100))) > 100:
            raise invalid("page_size must be 100 or less")
        after, shown = datetime.fromisoformat(query["after"]), self.clock.now() - self.activity_lag
        rows = [
            each
            for each in reversed(self.activities)
            if each["activity_type"] in query["activity_types"].split(",")
            and after < datetime.fromisoformat(each["created_at"]) <= shown
        ]
        ids = [each["id"] for each in rows]
        return rows[ids.index(query["page_token"]) + 1 if "page_token" in query else 0 :][:size]

    def settle_expired(self):
        """At the underlying's price when this is first called, after the bell."""
        for symbol in [each for each in self._holdings if OCC.fullmatch(each) and self.held(each)]:
            contract = self.terms(symbol)
            if (at := datetime.combine(contract.expiry, _SETTLES_AT, NEW_YORK)) > self.clock.now():
                continue
            if (self.price(contract.underlying) - contract.strike) * contract.right.sign >= CENT:
                self.exercise(symbol, at)
            else:
                self._remove(symbol, "OPEXP", at)

    def exercise(self, symbol, at=None):
        """All of a long position; or of a short one, which is then assigned, as it can be on any day."""
        contract, held, at = self.terms(symbol), self.held(symbol), at or self.clock.now()
        shares = held * MULTIPLIER * contract.right.sign
        self._remove(symbol, "OPEXC" if held > 0 else "OPASN", at)
        self._book(contract.underlying, shares, contract.strike)
        self.note_activity("OPTRD", spelled(contract.underlying), shares, at, -shares * contract.strike)

    def note_activity(self, kind, symbol, quantity, at, amount=ZERO):
        self.activities.append(
            {
                "id": f"{at:%Y%m%d}000000000::{uuid(len(self.activities) + 1, 6)}",
                "activity_type": kind,
                "symbol": symbol,
                "qty": text(quantity),
                "net_amount": text(amount),
                "status": "executed",
                "created_at": stamp(at),
            }
        )

    def _remove(self, symbol, kind, at):
        self.note_activity(kind, symbol, -self.held(symbol), at)
        self.transfer_out(symbol)
