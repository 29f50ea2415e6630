"""Bybit's JSON: figures as text, and an empty text for what is absent."""

from tests.standins.bybit.engine import CONTRACTS, MAINTENANCE, D

LEAST_VALUE, MOST_LEVERAGE = 5, 100


def stamp(moment):
    return round(moment.timestamp() * 1000)


def text(figure):
    return "" if figure is None else f"{D(figure).normalize():f}"


def order_json(order):
    return {
        "orderId": order.id,
        "orderLinkId": order.link,
        "parentOrderLinkId": order.parent,
        "symbol": order.symbol,
        "side": "Buy" if order.sign > 0 else "Sell",
        "positionIdx": 0,
        "orderType": "Limit" if order.price else "Market",
        "timeInForce": "GTC" if order.price else "IOC",
        "price": text(order.price or 0),
        "qty": text(order.quantity),
        "orderStatus": order.status,
        "createType": order.made_by,
        "cancelType": order.cancelled_by,
        "rejectReason": order.rejected_for,
        "avgPrice": text(round(order.value / order.filled, 8) if order.filled else None),
        "leavesQty": text(order.quantity - order.filled if order.is_open else 0),
        "cumExecQty": text(order.filled),
        "cumExecValue": text(order.value),
        "cumExecFee": "0",
        "cumFeeDetail": {"USDT": text(order.fee)} if order.filled else {},
        "stopOrderType": order.kind,
        "triggerPrice": text(order.trigger),
        "triggerDirection": 0 if not order.trigger else 1 if order.rises else 2,
        "triggerBy": order.trigger_by,
        "stopLoss": text(order.stop_loss),
        "takeProfit": text(order.take_profit),
        "tpslMode": order.mode,
        "reduceOnly": order.reduces,
        "closeOnTrigger": bool(order.reduces and order.trigger),
        "createdTime": str(stamp(order.created)),
        "updatedTime": str(stamp(order.updated)),
    }


def position_json(symbol, position, price, index=0):
    def if_held(figure):
        return text(figure if position.size else None)

    return {
        "symbol": symbol,
        "positionIdx": index,
        "side": {1: "Buy", -1: "Sell", 0: ""}[position.sign],
        "size": text(abs(position.size)),
        "avgPrice": text(position.cost if position.size else 0),
        "leverage": text(position.leverage),
        "markPrice": text(price),
        "liqPrice": if_held(round(position.liquidation, 2)),
        "positionIM": if_held(position.margin),
        "unrealisedPnl": if_held(position.size * (price - position.cost)),
        "tradeMode": 0,
        "positionStatus": "Normal",
    }


def wallet_json(engine):
    gain = sum((each.size * (engine.price(symbol) - each.cost) for symbol, each in engine.positions.items()), D(0))
    figures = {
        "walletBalance": engine.wallet,
        "equity": engine.wallet + gain,
        "unrealisedPnl": gain,
        "totalPositionIM": engine.position_margin,
        "totalOrderIM": engine.order_margin,
        "locked": 0,
        "bonus": 0,
        "spotBorrow": 0,
    }
    coin = {"coin": "USDT", "availableToWithdraw": ""} | {name: text(figure) for name, figure in figures.items()}
    # The figures for the whole account do not apply to isolated margin.
    return {"accountType": "UNIFIED", "totalAvailableBalance": "", "coin": [coin] if engine.wallet else []}


def contract_json(symbol):
    step, tick = CONTRACTS[symbol]
    return {
        "symbol": symbol,
        "contractType": "LinearPerpetual",
        "status": "Trading",
        "baseCoin": symbol.removesuffix("USDT"),
        "quoteCoin": "USDT",
        "settleCoin": "USDT",
        "fundingInterval": 480,
        "leverageFilter": {"minLeverage": "1", "maxLeverage": f"{MOST_LEVERAGE}.00", "leverageStep": "0.01"},
        "priceFilter": {"tickSize": tick},
        "lotSizeFilter": {"qtyStep": step, "minOrderQty": step, "minNotionalValue": str(LEAST_VALUE)},
    }


def tiers_json(symbol):
    return [
        {
            "id": tier,
            "symbol": symbol,
            "riskLimitValue": str(2_000_000 * tier),
            "maintenanceMargin": text(MAINTENANCE * tier),
            "initialMargin": text(D(tier) / MOST_LEVERAGE),
            "isLowestRisk": int(tier == 1),
            "maxLeverage": text(MOST_LEVERAGE / tier),
        }
        for tier in (1, 2)
    ]
