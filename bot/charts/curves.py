"""Charts of lines by day: equity against a benchmark, and the regime's inputs."""

from datetime import UTC, datetime, time

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from bot.charts.frame import BACKING, DOWN, MUTED, SERIES, add_tags, frame, time_axis
from bot.charts.pictures import Curves, Gauges, Growth
from core.language import tr
from core.market import Timeframe
from core.metrics import drawdowns

_PERCENT = FuncFormatter(lambda value, _: f"{value:+,.10g}%" if abs(value) > 1e-9 else "0%")


def growth(picture: Growth) -> Figure:
    figure, (gains, falls) = frame(picture, [2.5, 1.1])
    tags = []
    for index, (name, values) in enumerate(picture.lines.items()):
        curve, style = np.asarray(values), {"color": MUTED if index else SERIES[0], "zorder": 3 - index}
        change = (curve / curve[0] - 1) * 100
        gains.plot(change, linewidth=1.1 if index else 1.7, **style)  # type: ignore[arg-type]
        falls.plot(drawdowns(curve) * 100, linewidth=0.8 if index else 1.2, **style)  # type: ignore[arg-type]
        tags.append((change[-1], f"{name} {change[-1]:+,.{0 if abs(change[-1]) >= 100 else 1}f}%", str(style["color"])))
    gains.axhline(0, color=MUTED, linewidth=0.8)
    # Room below for the caption, and above to keep 0% clear of the other panel's lowest label.
    deepest = max(1.0, -falls.dataLim.y0)
    falls.set_ylim(-1.3 * deepest, 0.25 * deepest)
    falls.yaxis.set_major_locator(MaxNLocator(4))
    falls.text(0.01, 0.06, tr("Drawdown"), transform=falls.transAxes, color=MUTED, bbox=BACKING, zorder=4)
    for axes in (gains, falls):
        axes.yaxis.set_major_formatter(_PERCENT)
    add_tags(gains, [each for each in tags if not np.isnan(each[0])])
    return _dated(figure, picture)


def gauges(picture: Gauges) -> Figure:
    figure, panels = frame(picture, [3.2 / len(picture.lines)] * len(picture.lines))
    for axes, colour, (name, values) in zip(panels, SERIES, picture.lines.items(), strict=False):
        axes.plot(values, color=colour, linewidth=1.5)
        low, high = np.nanmin(values), np.nanmax(values)
        # A far level would flatten the line.
        near = [each for each in picture.levels[name] if low * 0.6 <= each <= high * 1.6]
        for level in near:
            axes.axhline(level, color=DOWN, linewidth=0.8, linestyle="--")
        bottom, top = min([low, *near]), max([high, *near])
        margin = (top - bottom) * 0.08 or top * 0.05
        axes.set_ylim(bottom - margin, top + 3 * margin)
        axes.set_yticks(near or [round(low, 1), round(high, 1)])
        axes.text(0.01, 0.98, name, transform=axes.transAxes, color=colour, va="top", bbox=BACKING)
        add_tags(axes, [(values[-1], tr("Now {value:.2f}", value=values[-1]), colour)])
    return _dated(figure, picture)


def _dated(figure: Figure, picture: Curves) -> Figure:
    time_axis(figure, [datetime.combine(each, time(), UTC) for each in picture.days], Timeframe.DAY, "UTC")
    return figure
