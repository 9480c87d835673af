"""What all plots share: axes, colours, and labels that keep users' text as text."""

from typing import TYPE_CHECKING

import numpy as np

from linkmeans.data.files import require_extra
from linkmeans.reporting.formatting import number, shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

INK = "#3b4252"
GREY = "#9aa3b2"
BLUE = "#1f77b4"
GREEN = "#2a7f62"
RED = "#c81e3c"  # marks suspect links, so no cluster gets it
SCORE_COLOURS = "RdBu_r"
SMALL_TEXT = 9  # points

_LONGEST_LABEL = 36  # characters
_RED_IN_TAB10 = 3
_GOLDEN_RATIO = (5**0.5 - 1) / 2  # as a step, it puts consecutive numbers far apart in hue
_TURBO_WITHOUT_RED = (0.04, 0.78)
_DARKENING = 0.85  # its yellows and greens are too pale on white
_TICK_DIGITS = 12  # enough for any tick, and too few for rounding noise


def axes(ax: "Axes | None") -> "Axes":
    """The given axes, or else those of a new pyplot figure."""
    require_extra("matplotlib", "plot", "Plotting")
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def cluster_colours(n_clusters: int) -> list[str]:
    """The colour of each cluster, in every plot and on the page."""
    from matplotlib import colormaps, colors

    palette = np.delete(colormaps["tab10"](range(10)), _RED_IN_TAB10, axis=0)
    if n_clusters > len(palette):
        spread = np.arange(n_clusters) * _GOLDEN_RATIO % 1
        palette = (
            colormaps["turbo"](np.interp(spread, (0, 1), _TURBO_WITHOUT_RED))[:, :3] * _DARKENING
        )
    return [colors.to_hex(colour) for colour in palette[:n_clusters]]


def literal(text: str) -> str:
    """A short label that matplotlib will not take for mathematics."""
    text = "".join(filter(str.isprintable, text))
    return shorten(text, _LONGEST_LABEL).replace("$", r"\$")


def plain_ticks(axis: "Axis") -> None:
    """Write each tick in full, with no offset or power of ten in a corner."""
    axis.set_major_formatter(lambda value, _: number(value, _TICK_DIGITS))


def date_ticks(axis: "Axis") -> None:
    """For days since 1970, which is also how matplotlib counts them."""
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    locator = AutoDateLocator()
    axis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))


def whole_ticks(axis: "Axis") -> None:
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def legend_above(ax: "Axes") -> None:
    if ax.get_legend_handles_labels()[0]:
        ax.legend(
            frameon=False, ncols=3, loc="lower left", bbox_to_anchor=(0, 1), fontsize=SMALL_TEXT
        )
