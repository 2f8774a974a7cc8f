"""What every section of the report is built from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ..analysis.result import Results, ResultsMixin, RowName
from ..analysis.statistics.trajectories import compute_trajectories
from ..figures import Figure, HighlightedRow, Links, draw_figure
from ..messages import Translator, _
from .form import Form
from .tables import Column
from .urls import UrlBuilder

Context = dict[str, Any]


@dataclass(frozen=True)
class ReportView(ResultsMixin):
    results: Results
    translator: Translator
    urls: UrlBuilder | None = None  # None in a file, which has nothing to link to

    def __post_init__(self) -> None:
        object.__setattr__(self, "results", self.results.localise(self.translator))

    @cached_property
    def form(self) -> Form:
        return Form.from_analysis(self.analysis, self.options)

    @property
    def on_plane(self) -> ReportView:
        """The view of the statistics listed with `on_plane`."""
        return replace(self, results=self.results.on_plane)

    @property
    def on_rotation(self) -> ReportView:
        """The view of the statistics listed with `on_rotation`."""
        assert self.results.rotated
        return replace(self, results=self.results.rotated)

    def draw_figure(self, name: str, highlights: Sequence[HighlightedRow] = ()) -> Figure:
        links = self.urls.figure_links if self.urls else Links()
        return draw_figure(name, self.results, self.translator, links, highlights)

    def get_scores_url(self, extension: str) -> str | None:
        """The download includes the plane's axes, even those beyond the kept components."""
        options = self.options
        has_unkept_axes = self.analysis.list_unkept_axes(options)
        changes = {"extra": (*options.extra, "plane")} if has_unkept_axes else {}
        return self.urls.build_url(f"/scores.{extension}", **changes) if self.urls else None

    def draw_timeline(self) -> Figure | None:
        """The scores over time, if the map has trajectories."""
        has_trajectories = self.results.on_plane[compute_trajectories]
        return self.draw_figure("timeline") if has_trajectories else None

    @property
    def shown_axes(self) -> list[int]:
        """The plane's axes that exist: data on one line has only the first."""
        return [axis for axis in self.plane_axes if axis < self.analysis.model.rank]

    @property
    def variable_names(self) -> Column:
        analysis, names = self.analysis, []
        for name, title in zip(analysis.variables, analysis.titles, strict=True):
            description = analysis.descriptions.get(name, "")
            is_described = not description or title != name
            names.append(title if is_described else f"{title}: {description}")
        return Column(_("Variable"), names)

    def make_row_column(self, rows: Sequence[RowName]) -> Column:
        links = [self.urls.get_row_url(row.key) for row in rows] if self.urls else None
        return Column(_("Row"), [row.label for row in rows], links=links)
