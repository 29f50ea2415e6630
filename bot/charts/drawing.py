"""Draws with matplotlib's object API. Sizes are chosen to be read at 400 pixels wide."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from io import BytesIO
from zoneinfo import ZoneInfo

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from bot.charts.pictures import Allocation, Candles, Comparison, Picture
from core.market import Timeframe
from core.money import level, percent, signed_percent
from core.orders import Side
from market import indicators

_WIDTH_INCHES, _DPI = 5.4, 200
_LEFT, _PLOT_WIDTH = 0.03, 0.73
_HEAD_INCHES, _FOOT_INCHES = 0.68, 0.55
_TAG_INCHES = 0.235
_INK, _MUTED, _GRID, _UP, _DOWN = "#17202a", "#5f6b78", "#e6e9ed", "#0b8a6d", "#d63b3b"
_LINE_COLOURS = {"now": _INK, "entry": "#1f62d0", "limit": "#1f62d0", "stop": _DOWN, "target": _UP, "alert": "#b8338f"}
_AVERAGES = {20: "#d98a00", 50: "#8a4fd0"}
_BACKING = {"facecolor": "white", "edgecolor": "none", "alpha": 0.85, "pad": 1}
_SERIES = ("#1f62d0", "#c96a00", "#0b8a6d", "#b8338f", "#5f6b78", "#7a4a1e")
# Names come from outside, and text between two dollar signs must not turn into mathematics.
_STYLE = {"font.size": 11, "text.parse_math": False, "text.color": _INK, "axes.unicode_minus": False}


def draw(picture: Picture) -> bytes:
    """A PNG 1,080 pixels wide. Not thread-safe: call it from one thread."""
    with rc_context(_STYLE):  # type: ignore[arg-type]
        match picture:
            case Candles():
                figure = _candles(picture)
            case Comparison():
                figure = _comparison(picture)
            case Allocation():
                figure = _against_limits(picture) if picture.limits else _allocation(picture)
        png = BytesIO()
        FigureCanvasAgg(figure).print_png(png, pil_kwargs={"compress_level": 2})  # type: ignore[no-untyped-call]
        return png.getvalue()


def _candles(picture: Candles) -> Figure:
    heights = [2.9, 0.5] + [0.8] * picture.rsi
    figure, (prices, volumes, *rest) = _frame(picture, heights)
    shown = picture.bars[picture.first_shown :]
    x = np.arange(len(shown))
    open_, high, low, close, volume = (indicators.column(shown, n) for n in ("open", "high", "low", "close", "volume"))
    colours = np.where(close >= open_, _UP, _DOWN).tolist()
    levels = [float(line.price) for line in picture.lines]
    if picture.timeframe in (Timeframe.FIVE_MINUTES, Timeframe.HOUR):
        # A far stop would flatten a day's candles, so it keeps only its label, at the edge.
        levels = [each for each in levels if 2 * low.min() - high.max() <= each <= 2 * high.max() - low.min()]
    bottom, top = min([low.min(), *levels]), max([high.max(), *levels])
    margin = (top - bottom) * 0.07 or top * 0.01
    prices.set_ylim(bottom - margin, top + 1.8 * margin)

    width = min(9, _WIDTH_INCHES * _PLOT_WIDTH * 72 / (len(shown) + 1) * 0.7)
    prices.vlines(x, low, high, colours, linewidth=min(0.9, width / 2))
    # A candle that closed where it opened still needs a visible body.
    prices.vlines(x, np.minimum(open_, close), np.maximum(open_, close) + margin / 25, colours, linewidth=width)
    volumes.vlines(x, 0, np.nan_to_num(volume), colours, linewidth=width, alpha=0.5)
    volumes.set_yticks([])
    volumes.set_ylim(bottom=0)
    known = "Volume" if np.nansum(volume) else "No volume"
    volumes.text(1.02, 0.4, known, transform=volumes.transAxes, color=_MUTED, va="center")

    closes = indicators.column(picture.bars, "close")
    unit = {Timeframe.DAY: "day", Timeframe.WEEK: "week"}.get(picture.timeframe, "bar")
    for slot, (period, colour) in enumerate(_AVERAGES.items()):
        average = indicators.average(closes, period)[picture.first_shown :]
        if not np.isnan(average).all():
            prices.plot(x, average, color=colour, linewidth=1.2)
            prices.text(
                0.01 + 0.31 * slot,
                0.985,
                f"{period}-{unit} avg",
                transform=prices.transAxes,
                color=colour,
                va="top",
                bbox=_BACKING,
            )
    for line in picture.lines:
        style = ":" if line.kind == "now" else "--"
        prices.axhline(float(line.price), color=_LINE_COLOURS[line.kind], linewidth=1, linestyle=style)
    for marker in picture.markers:
        index = next((i for i, bar in enumerate(shown) if marker.at < bar.end), len(shown))
        shape = "^" if marker.side is Side.BUY else "v"
        prices.plot(
            index, float(marker.price), shape, color=_LINE_COLOURS["entry"], markersize=9, markeredgecolor="white"
        )
    _tags(
        prices,
        [(float(n.price), f"{n.kind.capitalize()} {_short(n.price)}", _LINE_COLOURS[n.kind]) for n in picture.lines],
    )

    for panel in rest:
        panel.plot(x, indicators.rsi(closes)[picture.first_shown :], color=_SERIES[0], linewidth=1.2)
        panel.set(ylim=(5, 95), yticks=[30, 70], yticklabels=["RSI 30", "RSI 70"])
    _time_axis(figure, [bar.start for bar in shown], picture.timeframe, picture.timezone)
    return figure


def _comparison(picture: Comparison) -> Figure:
    figure, (axes,) = _frame(picture, [3.3])
    tags = []
    for (symbol, changes), colour in zip(picture.changes.items(), _SERIES, strict=False):
        axes.plot([float(change) * 100 for change in changes], color=colour, linewidth=1.7)
        change = signed_percent(changes[-1]) if abs(changes[-1]) < 0.1 else f"{changes[-1]:+,.0%}"
        tags.append((float(changes[-1]) * 100, f"{symbol.removesuffix('-USD')[:7]} {change}", colour))
    axes.axhline(0, color=_MUTED, linewidth=0.8)
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:+g}%" if value else "0%"))
    _tags(axes, tags)
    _time_axis(figure, picture.times, picture.timeframe, picture.timezone)
    return figure


def _against_limits(picture: Allocation) -> Figure:
    """Each name stands over its bar, since a sector's is too long to stand beside it."""
    figure, (axes,) = _frame(picture, [max(0.9, 0.62 * len(picture.shares))])
    box = axes.get_position()
    axes.set_position((_LEFT, box.y0, 1 - 2 * _LEFT, box.height))
    widest = float(max(*picture.limits, *(share for _, share in picture.shares)))
    for row, ((name, share), limit) in enumerate(zip(picture.shares, picture.limits, strict=True)):
        colour = _DOWN if share > limit else _SERIES[0]
        axes.barh(row, float(limit), 0.36, color=_GRID)
        axes.barh(row, float(share), 0.36, color=colour)
        axes.vlines(float(limit), row - 0.24, row + 0.24, color=_INK, linewidth=2)
        axes.text(0, row - 0.28, name, fontsize=12)
        axes.text(widest, row - 0.28, f"{percent(share)} of {percent(limit)}", fontsize=12, ha="right", color=colour)
    axes.set(xticks=[], yticks=[], xlim=(0, widest * 1.01), ylim=(len(picture.shares) - 0.6, -0.65))
    axes.grid(visible=False)
    return figure


def _allocation(picture: Allocation) -> Figure:
    names, shares = zip(*picture.shares, strict=True)
    figure, (axes,) = _frame(picture, [max(0.9, 0.36 * len(names))])
    box = axes.get_position()
    axes.set_position((0.24, box.y0, 0.73, box.height))
    bars = axes.barh(
        names, [float(share) for share in shares], 0.68, color=[_MUTED if n == "Cash" else _SERIES[0] for n in names]
    )
    # A short's figure stands to the right of zero, clear of the names.
    for bar, share in zip(bars, shares, strict=True):
        end = (max(0.0, float(share)), bar.get_y() + bar.get_height() / 2)
        axes.annotate(percent(share), end, (4, 0), textcoords="offset points", va="center", fontsize=12)
    low, high = float(min(0, *shares)), float(max(shares))
    axes.set(xticks=[], xlim=(low, high + (high - low) * 0.22), ylim=(len(names) - 0.5, -0.5))
    axes.yaxis.tick_left()
    axes.set_yticks(range(len(names)), names, fontsize=12, color=_INK)
    axes.grid(visible=False)
    return figure


def _frame(picture: Picture, heights: Sequence[float]) -> tuple[Figure, list[Axes]]:
    """A titled figure with a panel of each height, in inches, from the top down."""
    total = _HEAD_INCHES + sum(heights) + _FOOT_INCHES
    figure = Figure((_WIDTH_INCHES, total), _DPI, facecolor="white")
    figure.text(_LEFT, 1 - 0.1 / total, picture.title, fontsize=15, fontweight="bold", va="top")
    figure.text(_LEFT, 1 - 0.4 / total, picture.subtitle, color=_MUTED, va="top")
    figure.text(_LEFT, 0.07 / total, picture.source, fontsize=10, color=_MUTED, va="bottom")
    panels, top = [], total - _HEAD_INCHES
    for height in heights:
        top -= height
        axes = figure.add_axes((_LEFT, top / total, _PLOT_WIDTH, (height - 0.06) / total))
        axes.spines[:].set_visible(False)
        axes.yaxis.tick_right()
        axes.yaxis.set_major_locator(MaxNLocator(6))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10f}".rstrip("0").rstrip(".")))
        axes.tick_params(length=0, pad=6, colors=_MUTED)
        axes.grid(axis="y", color=_GRID, linewidth=0.7)
        axes.set(axisbelow=True, xticks=[])
        panels.append(axes)
    return figure, panels


def _tags(axes: Axes, tags: Sequence[tuple[float, str, str]]) -> None:
    """Labels in the right margin, moved apart where they would overlap each other or the axis's own."""
    bottom, top = axes.get_ylim()
    figure = axes.get_figure(root=True)
    assert figure is not None
    gap = (top - bottom) * _TAG_INCHES / (axes.get_position().height * figure.get_figheight())
    ordered = sorted(tags)
    places = [max(value, bottom + gap / 2) for value, _, _ in ordered]
    for index in range(1, len(places)):
        places[index] = max(places[index], places[index - 1] + gap)
    for index in reversed(range(len(places))):
        places[index] = min(places[index], places[index + 1] - gap if index + 1 < len(places) else top - gap / 2)
    for place, (value, text, colour) in zip(places, ordered, strict=True):
        text += "↑" if value > top else "↓" if value < bottom else ""
        box = {"facecolor": colour, "edgecolor": "none", "boxstyle": "round,pad=0.22"}
        size = min(11, 148 / len(text))
        axes.text(
            1.015, place, text, transform=axes.get_yaxis_transform(), color="white", va="center", bbox=box, size=size
        )
    ticks = [tick for tick in axes.get_yticks() if bottom <= tick <= top]
    axes.set_yticks(ticks)
    for tick, label in zip(ticks, axes.get_yticklabels(), strict=True):
        label.set_visible(all(abs(tick - place) > gap * 0.85 for place in places))


def _time_axis(figure: Figure, times: Sequence[datetime], timeframe: Timeframe, timezone: str) -> None:
    days = (times[-1] - times[0]).days
    spelling = "%H:%M" if timeframe is Timeframe.FIVE_MINUTES or days < 1 else "%d %b" if days < 300 else "%b %Y"
    spelling = "%d %b" if timeframe is Timeframe.DAY and days < 1 else spelling
    spots = {
        times[i].astimezone(ZoneInfo(timezone)).strftime(spelling): i
        for i in np.linspace(0, len(times) - 1, 9)[1::2].astype(int)
    }
    for axes in figure.axes:
        axes.set_xlim(-1, len(times) + max(0.5, len(times) / 60))
    figure.axes[-1].set_xticks(list(spots.values()), list(spots))


def _short(price: Decimal) -> str:
    return f"{price:,.0f}" if price >= 10_000 else level(price)
