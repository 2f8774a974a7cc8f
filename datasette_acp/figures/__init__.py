"""Results drawn as SVG. One string serves both inside a page and as a file of its own."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..analysis.data import Statistic, on_plane
from ..analysis.result import Results, get_axis_numbers, is_plane_rotated
from ..analysis.statistics.bootstrap import compute_intervals
from ..analysis.statistics.dendrogram import compute_dendrogram
from ..analysis.statistics.model import compute_ordered_correlations
from ..analysis.statistics.outliers import compute_outliers
from ..analysis.statistics.pair import compute_variable_pair
from ..analysis.statistics.supplementary import compute_sup_columns
from ..analysis.statistics.trajectories import compute_trajectories
from ..analysis.statistics.viewport import compute_visible_plane
from ..messages import Translator
from ..options import Options
from . import (
    associations,
    circle,
    contributions,
    correlations,
    curves,
    dendrogram,
    levels,
    outliers,
    pair,
    rows,
    scree,
)
from .canvas import NO_LINKS, Canvas, Figure, HighlightedRow, Links

__all__ = [
    "FIGURES",
    "Figure",
    "HighlightedRow",
    "Links",
    "describe_view",
    "draw_figure",
    "list_statistics",
]


class _Chart(NamedTuple):
    draw: Callable[[Canvas], Figure]
    statistics: Sequence[Statistic] = ()
    is_on_plane: bool = False  # whether it draws the axes that `_x` and `_y` name


_CHARTS = {
    "scree": _Chart(scree.draw_scree, [compute_intervals]),
    "circle": _Chart(
        circle.draw_circle, [compute_sup_columns, compute_intervals], is_on_plane=True
    ),
    "rows": _Chart(rows.draw_rows, [compute_visible_plane], is_on_plane=True),
    "biplot": _Chart(rows.draw_biplot, [compute_visible_plane], is_on_plane=True),
    "timeline": _Chart(curves.draw_timeline, [compute_trajectories], is_on_plane=True),
    "loadings": _Chart(curves.draw_loadings, is_on_plane=True),
    "contributions": _Chart(contributions.draw_contributions, is_on_plane=True),
    "correlations": _Chart(correlations.draw_correlations, [compute_ordered_correlations]),
    "dendrogram": _Chart(dendrogram.draw_dendrogram, [compute_dendrogram]),
    "outliers": _Chart(outliers.draw_outliers, [compute_outliers]),
    "levels": _Chart(levels.draw_levels, is_on_plane=True),
    "associations": _Chart(associations.draw_associations, is_on_plane=True),
    "cloud": _Chart(pair.draw_pair, [compute_variable_pair]),
}
FIGURES = tuple(_CHARTS)


def list_statistics(*names: str) -> list[Statistic]:
    """What `Results` must hold to draw these figures."""
    return [
        statistic
        for chart in map(_CHARTS.__getitem__, names)
        for statistic in (on_plane(chart.statistics) if chart.is_on_plane else chart.statistics)
    ]


def describe_view(name: str, options: Options) -> list[str]:
    """For a file name: the figure, its axes, and whether it is zoomed."""
    chart, prefix = _CHARTS[name], "rc" if is_plane_rotated(options) else "pc"
    axes = [f"{prefix}{number}" for number in get_axis_numbers(options) if chart.is_on_plane]
    is_zoomed = options.viewport and compute_visible_plane in chart.statistics
    return [name, *axes, *(["zoomed"] if is_zoomed else [])]


def draw_figure(
    name: str,
    results: Results,
    translator: Translator,
    links: Links = NO_LINKS,
    highlights: Sequence[HighlightedRow] = (),
) -> Figure:
    chart, results = _CHARTS[name], results.localise(translator)
    drawn_results = results.on_plane if chart.is_on_plane else results
    return chart.draw(Canvas(name, drawn_results, translator, links, highlights))
