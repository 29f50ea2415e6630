"""Draws with matplotlib's object API."""

from decimal import Decimal
from functools import cache, lru_cache
from io import BytesIO
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.ticker import FuncFormatter
from matplotlib.typing import ColorType
from numpy.typing import ArrayLike
from PIL import Image
from rich.cells import cell_len

from bot.charts.curves import gauges, growth
from bot.charts.fonts import chinese_font
from bot.charts.frame import (
    BACKING,
    DOWN,
    GRID,
    INK,
    LEFT,
    MUTED,
    PLOT_WIDTH,
    SERIES,
    STYLE,
    UP,
    WIDTH_INCHES,
    add_tags,
    frame,
    time_axis,
)
from bot.charts.payoff_drawing import payoff
from bot.charts.pictures import Allocation, Candles, Comparison, Gauges, Growth, Payoff, Picture
from core.language import Language, speaking, tr, tr_context, tr_later
from core.market import Timeframe
from core.money import level, percent, signed_percent
from core.orders import Side
from market import indicators

_LINE_COLOURS = {"now": INK, "entry": "#1f62d0", "limit": "#1f62d0", "stop": DOWN, "target": UP, "alert": "#b8338f"}
_AVERAGES = {20: "#d98a00", 50: "#8a4fd0"}
_AVERAGE_NAMES = {Timeframe.DAY: tr_later("{count}-day avg"), Timeframe.WEEK: tr_later("{count}-week avg")}
_AVERAGE_OF_BARS = tr_later("{count}-bar avg")
_LINE_TAGS = {
    "now": tr_later("Now {price}"),
    "entry": tr_later("Entry {price}"),
    "limit": tr_later("Limit {price}"),
    "stop": tr_later("Stop {price}"),
    "target": tr_later("Target {price}"),
    "alert": tr_later("Alert {price}"),
}


def draw(picture: Picture) -> bytes:
    """A PNG 1,080 pixels wide. Not thread-safe: call it from one thread."""
    with rc_context(STYLE | _fonts(picture)), speaking(picture.language):  # type: ignore[arg-type]
        match picture:
            case Candles():
                figure = _candles(picture)
            case Comparison():
                figure = _comparison(picture)
            case Allocation():
                figure = _against_limits(picture) if picture.limits else _allocation(picture)
            case Growth():
                figure = growth(picture)
            case Gauges():
                figure = gauges(picture)
            case Payoff():
                figure = payoff(picture)
        size = round(figure.bbox.width), round(figure.bbox.height)
        canvas = _canvas(*size, figure.dpi)
        canvas.clear()  # type: ignore[no-untyped-call]
        figure.draw(canvas)
        # It is opaque, and three channels pack a quarter faster than four.
        pixels = Image.frombytes("RGB", size, canvas.buffer_rgba(), "raw", "RGBX")  # type: ignore[no-untyped-call]
        pixels.save(png := BytesIO(), "png", compress_level=2)
        return png.getvalue()


@lru_cache(maxsize=1)
def _canvas(width: int, height: int, dpi: float) -> RendererAgg:
    """A figure's own would hold its four megabytes until the collector came by, and measure each label afresh."""
    return RendererAgg(width, height, dpi)  # type: ignore[no-untyped-call]


def _fonts(picture: Picture) -> dict[str, list[str]]:
    """Figures and symbols keep the usual font. An English chart needs the other only for such as a book's name."""
    heading = picture.title + picture.subtitle
    needed = picture.language is Language.CHINESE or cell_len(heading) > len(heading)
    return {"font.family": ["DejaVu Sans", _family(path)]} if needed and (path := chinese_font()) else {}


@cache
def _family(path: Path) -> str:
    """A collection holds several: Japanese forms of the same characters, or a fixed-width face."""
    fontManager.addfont(path)
    names = [each.name for each in fontManager.ttflist if each.fname == str(path)]
    return min(
        names, key=lambda name: ("Mono" in name, not name.endswith((" SC", " GB")), not name.isascii(), len(name))
    )


def _candles(picture: Candles) -> Figure:
    heights = [2.9, 0.5] + [0.8] * picture.rsi
    figure, (prices, volumes, *rest) = frame(picture, heights)
    shown = picture.bars[picture.first_shown :]
    x = np.arange(len(shown))
    open_, high, low, close, volume = (indicators.column(shown, n) for n in ("open", "high", "low", "close", "volume"))
    levels = [float(line.price) for line in picture.lines]
    if picture.timeframe in (Timeframe.FIVE_MINUTES, Timeframe.HOUR):
        # A far stop would flatten a day's candles, so it keeps only its label, at the edge.
        levels = [each for each in levels if 2 * low.min() - high.max() <= each <= 2 * high.max() - low.min()]
    bottom, top = min([low.min(), *levels]), max([high.max(), *levels])
    margin = (top - bottom) * 0.07 or top * 0.01
    prices.set_ylim(bottom - margin, top + 1.8 * margin)

    width = min(9, WIDTH_INCHES * PLOT_WIDTH * 72 / (len(shown) + 1) * 0.7)
    # A candle that closed where it opened still needs a visible body.
    bodies = np.minimum(open_, close), np.maximum(open_, close) + margin / 25
    for colour, chosen in ((UP, close >= open_), (DOWN, close < open_)):
        places = np.where(chosen, x, np.nan)
        _uprights(prices, places, low, high, colour, min(0.9, width / 2))
        _uprights(prices, places, *bodies, colour, width)
        _uprights(volumes, places, 0, volume, (colour, 0.5), width)
    volumes.set_yticks([])
    volumes.set_ylim(bottom=0)
    known = tr("Volume") if np.nansum(volume) else tr("No volume")
    volumes.text(1.02, 0.4, known, transform=volumes.transAxes, color=MUTED, va="center")

    closes = indicators.column(picture.bars, "close")
    name = _AVERAGE_NAMES.get(picture.timeframe, _AVERAGE_OF_BARS)
    for slot, (period, colour) in enumerate(_AVERAGES.items()):
        average = indicators.average(closes, period)[picture.first_shown :]
        if not np.isnan(average).all():
            prices.plot(x, average, color=colour, linewidth=1.2)
            prices.text(
                0.01 + 0.31 * slot,
                0.985,
                tr(name, count=period),
                transform=prices.transAxes,
                color=colour,
                va="top",
                bbox=BACKING,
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
    add_tags(
        prices,
        [(float(n.price), tr(_LINE_TAGS[n.kind], price=_short(n.price)), _LINE_COLOURS[n.kind]) for n in picture.lines],
    )

    for panel in rest:
        panel.plot(x, indicators.rsi(closes)[picture.first_shown :], color=SERIES[0], linewidth=1.2)
        panel.set(ylim=(5, 95), yticks=[30, 70], yticklabels=["RSI 30", "RSI 70"])
    time_axis(figure, [bar.start for bar in shown], picture.timeframe, picture.timezone)
    return figure


def _uprights(axes: Axes, x: ArrayLike, bottom: ArrayLike, top: ArrayLike, colour: ColorType, width: float) -> None:
    """One broken line, which is drawn many times faster than `vlines`' collection."""
    across, up = (np.column_stack(np.broadcast_arrays(*ends, np.nan)).ravel() for ends in ((x, x), (bottom, top)))
    axes.plot(across, up, color=colour, linewidth=width, solid_capstyle="butt", snap=True)


def _comparison(picture: Comparison) -> Figure:
    figure, (axes,) = frame(picture, [3.3])
    tags = []
    for (symbol, changes), colour in zip(picture.changes.items(), SERIES, strict=False):
        axes.plot([float(change) * 100 for change in changes], color=colour, linewidth=1.7)
        change = signed_percent(changes[-1]) if abs(changes[-1]) < 0.1 else f"{changes[-1]:+,.0%}"
        tags.append((float(changes[-1]) * 100, f"{symbol.removesuffix('-USD')[:7]} {change}", colour))
    axes.axhline(0, color=MUTED, linewidth=0.8)
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:+g}%" if value else "0%"))
    add_tags(axes, tags)
    time_axis(figure, picture.times, picture.timeframe, picture.timezone)
    return figure


def _against_limits(picture: Allocation) -> Figure:
    """Each name stands over its bar, since a sector's is too long to stand beside it."""
    figure, (axes,) = frame(picture, [max(0.9, 0.62 * len(picture.shares))])
    box = axes.get_position()
    axes.set_position((LEFT, box.y0, 1 - 2 * LEFT, box.height))
    widest = float(max(*picture.limits, *(share for _, share in picture.shares)))
    for row, ((name, share), limit) in enumerate(zip(picture.shares, picture.limits, strict=True)):
        colour = DOWN if share > limit else SERIES[0]
        axes.barh(row, float(limit), 0.36, color=GRID)
        axes.barh(row, float(share), 0.36, color=colour)
        axes.vlines(float(limit), row - 0.24, row + 0.24, color=INK, linewidth=2)
        axes.text(0, row - 0.28, name, fontsize=12)
        axes.text(
            widest,
            row - 0.28,
            tr_context("a sector against its cap", "{share} of {limit}", share=percent(share), limit=percent(limit)),
            fontsize=12,
            ha="right",
            color=colour,
        )
    axes.set(xticks=[], yticks=[], xlim=(0, widest * 1.01), ylim=(len(picture.shares) - 0.6, -0.65))
    axes.grid(visible=False)
    return figure


def _allocation(picture: Allocation) -> Figure:
    names, shares = zip(*picture.shares, strict=True)
    figure, (axes,) = frame(picture, [max(0.9, 0.36 * len(names))])
    box = axes.get_position()
    axes.set_position((0.24, box.y0, 0.73, box.height))
    bars = axes.barh(
        names, [float(share) for share in shares], 0.68, color=[MUTED if n == tr("Cash") else SERIES[0] for n in names]
    )
    # A short's figure stands to the right of zero, clear of the names.
    for bar, share in zip(bars, shares, strict=True):
        end = (max(0.0, float(share)), bar.get_y() + bar.get_height() / 2)
        axes.annotate(percent(share), end, (4, 0), textcoords="offset points", va="center", fontsize=12)
    low, high = float(min(0, *shares)), float(max(shares))
    axes.set(xticks=[], xlim=(low, high + (high - low) * 0.22), ylim=(len(names) - 0.5, -0.5))
    axes.yaxis.tick_left()
    axes.set_yticks(range(len(names)), names, fontsize=12, color=INK)
    axes.grid(visible=False)
    return figure


def _short(price: Decimal) -> str:
    return f"{price:,.0f}" if price >= 10_000 else level(price)
