"""The paper broker's sums, worked out again from its fills and from the market."""

from datetime import timedelta
from decimal import Decimal

from core.limits import PAPER_BALANCE
from core.money import CENT
from core.options import Option
from core.orders import Role
from tests.simulation.derivative_witness import DerivativeWitness
from tests.simulation.promises import ADDS_UP, require

COMMISSION = Decimal("0.001")
# A fill in the same bar as a payment may come before it or after.
_A_BAR = timedelta(seconds=61)


class PaperWitness(DerivativeWitness):
    async def _check_everything(self):
        await super()._check_everything()
        run = self.run
        fills, perpetuals = [each for each in run.orders() if each.fill], [e for e in run.holdings() if e.leverage]
        for order in fills:
            self._check_the_price(order)
        rounding = CENT * (len(fills) + 1)
        for each in perpetuals:
            margin = abs(each.quantity) * each.average_cost / each.leverage
            require(abs(each.margin - margin) <= rounding, ADDS_UP, f"{each} should have a margin of {margin}")
        traded = -sum(each.side.sign * each.filled * each.fill.price + each.fill.commission for each in fills)
        # A perpetual that is held has cost its margin, and not its price.
        unpaid = sum(each.quantity * each.average_cost - each.margin for each in perpetuals)
        funded = Decimal(run.read("SELECT cash FROM paper_accounts")[0][0]) - PAPER_BALANCE - traded - unpaid
        least, most = self._funding(fills)
        require(
            least - rounding <= funded <= most + rounding, ADDS_UP, f"{funded} is left, for funding of {least, most}"
        )
        run.tally["perpetual: funding"] = int(abs(funded) > rounding)

    def _check_the_price(self, order):
        value, commission = order.filled * order.fill.price, order.fill.commission
        if order.role is Role.EXPIRY:
            option = Option.of(order.instrument)
            (close,) = (e.close for e in self.run.market.daily[option.underlying] if e.end.date() == option.expiry)
            worth = sum(way * max(0, (close - leg.strike) * leg.right.sign) * 100 for leg, way in option.legs)
            require((order.fill.price, commission) == (worth, 0), ADDS_UP, f"{order} was worth {worth}")
        elif order.role is Role.LIQUIDATION:
            # What is left of the margin at that price is a half of one percent of the cost.
            require(0 <= commission <= value / 100, ADDS_UP, f"{order} took more than its margin")
        else:
            require(abs(commission - value * COMMISSION) <= CENT, ADDS_UP, f"{order} has the wrong commission")

    def _funding(self, fills):
        least = most = 0
        for symbol, payments in self.run.market.fundings.items():
            own = [each for each in fills if each.symbol == symbol]
            for payment in payments:
                near = [each.fill.at for each in own if abs(each.fill.at - payment.at) <= _A_BAR]
                paid = [
                    -payment.rate * payment.price * sum(e.side.sign * e.filled for e in own if e.fill.at <= moment)
                    for moment in (payment.at - _A_BAR, *near)
                ]
                least, most = least + min(paid), most + max(paid)
        return least, most
