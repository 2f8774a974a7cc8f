"""What a front end can request. A task is a picklable value, so it runs on any executor.

Each one computes the statistics that its renderer lists, then renders them.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar
from urllib.parse import urlencode

from .. import figures
from ..analysis.data import FittedData
from ..analysis.projection import project_new_rows
from ..analysis.scores import ScoreTable
from ..analysis.statistics.row import explain_row
from ..features.encoder import NewRow
from ..messages import Translator
from ..persistence.formula import build_scores_sql
from ..persistence.plan import SavePlan, align_axes, prepare_save
from ..persistence.record import Axes, Origin
from ..persistence.save_options import SaveOptions
from ..report import document, pages, row_document, score_rows, sentences, text
from ..report.json_values import serialize_json
from ..report.urls import UrlBuilder
from ..report.view import ReportView
from ..scan.spill import SpillFile

MAX_PAGE_BYTES = 2**25


class Task[T](ABC):
    # Whether equal tasks may share one result, which is then text.
    is_cacheable: ClassVar[bool] = True
    to_save: ClassVar[bool] = False

    @abstractmethod
    def __call__(self, data: FittedData) -> T: ...


def build_summary(data: FittedData, translator: Translator) -> document.Document:
    data.analysis.get_plane_axes(data.options)  # rejects an _x or _y that the page would
    document.validate_size(data.analysis, data.options)
    results = data.compute_results(document.list_statistics(data.analysis, data.options))
    return document.build_summary(results, translator)


@dataclass(frozen=True)
class SummaryTask(Task[str]):
    translator: Translator
    database: str
    table: str | None

    def __call__(self, data: FittedData) -> str:
        heading = {"ok": True, "database": self.database, "table": self.table}
        return serialize_json(heading | build_summary(data, self.translator))


@dataclass(frozen=True)
class TextTask(Task[str]):
    translator: Translator

    def __call__(self, data: FittedData) -> str:
        summary = build_summary(data, self.translator)
        results = data.compute_results(sentences.list_statistics(data.analysis))
        return text.render_summary(results, summary, self.translator)


@dataclass(frozen=True)
class RowDocumentTask(Task[str]):
    key: str

    def __call__(self, data: FittedData) -> str:
        body = row_document.build_row_document(
            data.analysis, data.options, explain_row(data, self.key)
        )
        return serialize_json({"ok": True, **body})


@dataclass(frozen=True)
class ScorePageTask(Task[str]):
    size: int
    after: int | None  # a rowid
    url: str
    pairs: tuple[tuple[str, str], ...]

    def __call__(self, data: FittedData) -> str:
        return serialize_json({"ok": True, **self.read_page(ScoreTable(data, data.options.extra))})

    def read_page(self, table: ScoreTable) -> dict[str, Any]:
        slices = table.iter_slices(self.after, MAX_PAGE_BYTES)
        rows, last = score_rows.read_page(table.names, slices, self.size)
        query = urlencode([*self.pairs, ("_size", self.size), ("_next", last)])
        token, url = (None, None) if last is None else (str(last), f"{self.url}?{query}")
        return {"rows": rows, "next": token, "next_url": url}


@dataclass(frozen=True)
class CsvTask(Task[SpillFile]):
    """The file is written whole first, so a failure is an error and never a truncated CSV."""

    is_cacheable = False

    max_bytes: int | None

    def make_table(self, data: FittedData) -> ScoreTable:
        return ScoreTable(data, data.options.extra)

    def __call__(self, data: FittedData) -> SpillFile:
        table, file = self.make_table(data), SpillFile()
        score_rows.write_csv(table.names, table.iter_slices(), file.write, self.max_bytes)
        return file


@dataclass(frozen=True)
class FormulaTask(Task[str]):
    def __call__(self, data: FittedData) -> str:
        return build_scores_sql(data)


@dataclass(frozen=True)
class ProjectionTask(Task[list[dict[str, Any]]]):
    is_cacheable = False

    rows: Sequence[NewRow]

    def __call__(self, data: FittedData) -> list[dict[str, Any]]:
        return project_new_rows(data, self.rows)


@dataclass(frozen=True)
class SaveTask(Task[SavePlan]):
    is_cacheable = False
    to_save = True

    origin: Origin
    target: SaveOptions
    recorded_axes: Axes | None = None  # on a refresh, each axis keeps its direction

    def __call__(self, data: FittedData) -> SavePlan:
        aligned = align_axes(data, self.recorded_axes) if self.recorded_axes else data
        return prepare_save(aligned, self.origin, self.target, data.options.extra)


@dataclass(frozen=True)
class FigureTask(Task[str]):
    translator: Translator
    urls: UrlBuilder
    name: str

    def __call__(self, data: FittedData) -> str:
        results = data.compute_results(figures.list_statistics(self.name))
        figure = figures.draw_figure(self.name, results, self.translator, self.urls.figure_links)
        return str(figure.svg)


@dataclass(frozen=True)
class SectionTask(Task[str]):
    translator: Translator
    urls: UrlBuilder | None
    path: str

    def __call__(self, data: FittedData) -> str:
        section = pages.SECTIONS[self.path]
        data = data.with_options(**section.get_option_overrides(data.options))
        statistics = (
            section.list_statistics(data.analysis) if section.applies_to(data.analysis) else []
        )
        results = data.compute_results(statistics)
        return pages.render_section(ReportView(results, self.translator, self.urls), self.path)


@dataclass(frozen=True)
class StandaloneReportTask(Task[str]):
    translator: Translator
    title: str

    def __call__(self, data: FittedData) -> str:
        bodies = {
            path: SectionTask(self.translator, None, path)(data)
            for path in pages.STANDALONE_SECTIONS
            if pages.SECTIONS[path].applies_to(data.analysis)
        }
        return pages.render_standalone(bodies, self.translator, self.title)


@dataclass(frozen=True)
class RowPageTask(Task[str]):
    translator: Translator
    urls: UrlBuilder
    key: str

    def __call__(self, data: FittedData) -> str:
        explanation = explain_row(data, self.key)
        # In a panel, finding the row draws its entity's trajectory.
        find = explanation.row.name.label if data.panel else None
        results = data.with_options(find=find).compute_results(
            figures.list_statistics("rows", "timeline")
        )
        view = ReportView(results, self.translator, self.urls)
        return pages.render_row(view, self.key, explanation)
