"""The chart of an option's profit at expiry."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from bot.charts.frame import BACKING, DOWN, INK, MUTED, UP, add_tags, frame
from bot.charts.pictures import Payoff
from core.language import tr, tr_later
from core.money import level, plain


def payoff(picture: Payoff) -> Figure:
    figure, (axes,) = frame(picture, [2.9])
    prices, profits = np.array(picture.points, dtype=float).T
    axes.plot(prices, profits, color=INK, linewidth=1.8)
    for colour, where in ((UP, np.maximum), (DOWN, np.minimum)):
        axes.fill_between(prices, where(profits, 0), color=colour, alpha=0.2, linewidth=0)
    axes.axhline(0, color=MUTED, linewidth=0.8)
    low, high = profits.min(), profits.max()
    room = (high - low) * 0.16
    axes.set(xlim=(prices[0], prices[-1]), ylim=(low - room, high + room))
    axes.set_xticks([float(each) for each in picture.strikes], map(plain, picture.strikes))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: _dollars(value)))

    marks = [
        (tr_later("Break-even {price}"), picture.break_even, 0.02, "bottom", ":"),
        (tr_later("Now {price}"), picture.now, 0.98, "top", "--"),
    ]
    for name, price, height, edge, dashes in marks:
        if price:
            axes.axvline(float(price), color=MUTED, linewidth=0.9, linestyle=dashes)
            place = axes.get_xaxis_transform()
            axes.text(
                float(price), height, tr(name, price=level(price)), transform=place, ha="center", va=edge, bbox=BACKING
            )
    # A single option's gain goes on past the edge.
    is_capped = len(picture.strikes) > 1
    add_tags(axes, [(low, _dollars(low), DOWN), *[(high, _dollars(high), UP)] * is_capped])
    return figure


def _dollars(value: float) -> str:
    return f"{'-' if value < 0 else '+'}${abs(value):,.0f}" if round(value) else "$0"
