"""The plain `sma-cross` test, written for three other engines. Each loads its files and returns a run.

As a program: `python benchmarks/peers.py ENGINE FOLDER SYMBOLS RUNS`. It imports nothing of Pocketdesk's.
"""

import json
import sys
import time

import pandas as pd

FIRST, LAST, CASH, SIZE = "2016-08-12", "2026-08-21", 1_000_000, 0.10
FAST, SLOW, STOP, TARGET = 20, 50, 0.96, 1.08


def frames_in(folder, symbols):
    """With just enough earlier days for a signal on the first."""
    whole = {each: pd.read_csv(f"{folder}/daily/{each}.csv", index_col="date", parse_dates=True) for each in symbols}
    return {each: bars.iloc[bars.index.get_loc(FIRST) - SLOW :].loc[:LAST] for each, bars in whole.items()}


def backtrader(frames, size=SIZE, like_the_desk=False):
    """`like_the_desk` lets exits fill on the day of the entry, and drops an entry that opens past its stop."""
    import backtrader as bt

    class Broker(bt.brokers.BackBroker):
        def _bracketize(self, order, cancel=False):
            super()._bracketize(order, cancel)
            while like_the_desk and self._toactivate:
                self._toactivate.popleft().activate()

    class Cross(bt.Strategy):
        def __init__(self):
            self.leads = {e: bt.ind.SMA(e, period=FAST) - bt.ind.SMA(e, period=SLOW) for e in self.datas}
            self.entries = []

        def notify_order(self, order):
            if order.isbuy() and order.status == order.Completed:
                self.entries.append((order.data._name, str(bt.num2date(order.executed.dt).date())))

        def next(self):
            for data, lead in self.leads.items():
                if lead[0] > 0 >= lead[-1] and not self.getposition(data):
                    close = data.close[0]
                    if like_the_desk and data.buflen() > len(data) and data.open[1] <= close * STOP:
                        continue
                    shares = int(self.broker.getvalue() * size / close)
                    exits = {"stopprice": close * STOP, "limitprice": close * TARGET}
                    self.buy_bracket(data, size=shares, exectype=bt.Order.Market, **exits)

    engine = bt.Cerebro(stdstats=False)
    engine.broker = Broker(cash=CASH, checksubmit=False)
    for symbol, bars in sorted(frames.items()):
        engine.adddata(bt.feeds.PandasData(dataname=bars), name=symbol)
    engine.addstrategy(Cross)
    (strategy,) = engine.run()
    return {"trades": len(strategy.entries), "final_equity": engine.broker.getvalue(), "entries": strategy.entries}


def vectorbt(frames):
    """Its exits are measured from the fill, and its sizes from the starting cash."""
    import vectorbt as vbt

    prices = {name: pd.DataFrame({k: v[name] for k, v in frames.items()}) for name in ("open", "high", "low", "close")}
    lead = prices["close"].rolling(FAST).mean() - prices["close"].rolling(SLOW).mean()
    book = vbt.Portfolio.from_signals(
        entries=((lead > 0) & (lead.shift() <= 0)).shift(fill_value=False),
        price=prices["open"],
        **prices,
        size=CASH * SIZE,
        size_type="value",
        sl_stop=1 - STOP,
        tp_stop=TARGET - 1,
        init_cash=CASH,
        cash_sharing=True,
        group_by=True,
    )
    return {"trades": int(book.trades.count()), "final_equity": float(book.final_value())}


def backtesting(frames):
    """It tests one symbol at a time, so no cash is shared."""
    from backtesting import Backtest, Strategy
    from backtesting.lib import crossover

    class Cross(Strategy):
        def init(self):
            close = pd.Series(self.data.Close)
            self.fast, self.slow = (self.I(lambda days=days: close.rolling(days).mean()) for days in (FAST, SLOW))

        def next(self):
            if not self.position and crossover(self.fast, self.slow):
                self.buy(size=SIZE, sl=self.data.Close[-1] * STOP, tp=self.data.Close[-1] * TARGET)

    runs = [
        Backtest(e.rename(columns=str.title), Cross, cash=CASH, finalize_trades=True).run() for e in frames.values()
    ]
    gain = sum(each["Equity Final [$]"] - CASH for each in runs)
    return {"trades": sum(int(each["# Trades"]) for each in runs), "final_equity": CASH + gain}


if __name__ == "__main__":
    name, folder, symbols, runs = sys.argv[1:]
    frames, seconds = frames_in(folder, symbols.split(",")), []
    for _ in range(int(runs)):
        began = time.perf_counter()
        result = {"backtrader": backtrader, "vectorbt": vectorbt, "backtesting": backtesting}[name](frames)
        seconds.append(time.perf_counter() - began)
    print(json.dumps({"trades": result["trades"], "final_equity": result["final_equity"], "seconds": seconds}))
