"""What every chart shares: its frame, colours, tags and time axis, sized to be read at 400 pixels wide."""

from collections.abc import Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from rich.cells import cell_len

from bot.charts.pictures import Picture
from core.charts import padded_date
from core.dates import month_text
from core.market import Timeframe

WIDTH_INCHES, _DPI = 5.4, 200
LEFT, PLOT_WIDTH = 0.03, 0.73
_HEAD_INCHES, _FOOT_INCHES = 0.68, 0.55
_TAG_INCHES = 0.235
INK, MUTED, GRID, UP, DOWN = "#17202a", "#5f6b78", "#e6e9ed", "#0b8a6d", "#d63b3b"
BACKING = {"facecolor": "white", "edgecolor": "none", "alpha": 0.85, "pad": 1}
SERIES = ("#1f62d0", "#c96a00", "#0b8a6d", "#b8338f", "#5f6b78", "#7a4a1e")
# Set beforehand, since restyling an axis makes its ticks again.
STYLE = {
    "font.size": 11,
    "text.color": INK,
    # Names come from outside, and text between two dollar signs must not turn into mathematics.
    "text.parse_math": False,
    "axes.unicode_minus": False,
    "axes.axisbelow": True,
    "axes.titley": 1,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": GRID,
    "grid.linewidth": 0.7,
    "ytick.labelleft": False,
    "ytick.labelright": True,
    **{f"axes.spines.{side}": False for side in ("left", "right", "top", "bottom")},
    **dict.fromkeys(("xtick.bottom", "ytick.left"), False),
    **dict.fromkeys(("xtick.major.size", "ytick.major.size"), 0),
    **dict.fromkeys(("xtick.major.pad", "ytick.major.pad"), 6),
    **dict.fromkeys(("xtick.color", "ytick.color"), MUTED),
}


def frame(picture: Picture, heights: Sequence[float]) -> tuple[Figure, list[Axes]]:
    """A titled figure with a panel of each height, in inches, from the top down."""
    total = _HEAD_INCHES + sum(heights) + _FOOT_INCHES
    figure = Figure((WIDTH_INCHES, total), _DPI, facecolor="white")
    figure.text(LEFT, 1 - 0.1 / total, picture.title, fontsize=15, fontweight="bold", va="top")
    figure.text(LEFT, 1 - 0.4 / total, picture.subtitle, color=MUTED, va="top")
    figure.text(LEFT, 0.07 / total, picture.source, fontsize=10, color=MUTED, va="bottom")
    panels, top = [], total - _HEAD_INCHES
    for height in heights:
        top -= height
        axes = figure.add_axes((LEFT, top / total, PLOT_WIDTH, (height - 0.06) / total))
        axes.yaxis.set_major_locator(MaxNLocator(6))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10f}".rstrip("0").rstrip(".")))
        axes.set_xticks([])
        for axis in (axes.xaxis, axes.yaxis):
            # No axis has a title, and finding a place for one means measuring every label.
            axis.set_label_coords(0, 0)
        panels.append(axes)
    return figure, panels


def add_tags(axes: Axes, tags: Sequence[tuple[float, str, str]]) -> None:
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
        size = min(11, 148 / cell_len(text))
        axes.text(
            1.015, place, text, transform=axes.get_yaxis_transform(), color="white", va="center", bbox=box, size=size
        )
    ticks = [tick for tick in axes.get_yticks() if bottom <= tick <= top]
    axes.set_yticks(ticks)
    for tick, label in zip(ticks, axes.get_yticklabels(), strict=True):
        label.set_visible(all(abs(tick - place) > gap * 0.85 for place in places))


def time_axis(figure: Figure, times: Sequence[datetime], timeframe: Timeframe, timezone: str) -> None:
    days = (times[-1] - times[0]).days
    by_clock = timeframe is Timeframe.FIVE_MINUTES or (days < 1 and timeframe is not Timeframe.DAY)

    def spelled(moment: datetime) -> str:
        if by_clock:
            return f"{moment:%H:%M}"
        return padded_date(moment) if days < 300 else month_text(moment, with_year=True)

    spots = {
        spelled(times[i].astimezone(ZoneInfo(timezone))): i for i in np.linspace(0, len(times) - 1, 9)[1::2].astype(int)
    }
    for axes in figure.axes:
        axes.set_xlim(-1, len(times) + max(0.5, len(times) / 60))
    figure.axes[-1].set_xticks(list(spots.values()), list(spots))
