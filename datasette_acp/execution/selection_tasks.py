"""Tasks on the rows in a box of the map."""

from dataclasses import dataclass
from functools import partial

from ..analysis.data import FittedData
from ..analysis.scores import ScoreTable
from ..analysis.statistics.selection import (
    Box,
    describe_selection,
    find_rows_inside,
    list_selected_rows,
)
from ..messages import Translator
from ..report import pages
from ..report.json_values import serialize_json
from ..report.sections import selection as selection_section
from ..report.urls import UrlBuilder
from ..report.view import ReportView
from .tasks import CsvTask, ScorePageTask, Task

MAX_URL_LENGTH = 8000  # what common servers and proxies accept


@dataclass(frozen=True)
class SelectionPageTask(Task[str]):
    translator: Translator
    urls: UrlBuilder
    box: Box
    size: int
    after: int | None  # a rowid

    def __call__(self, data: FittedData) -> str:
        selection, box = describe_selection(data, self.box), _format_box(self.box)
        rows = list_selected_rows(data, self.box, self.size + 1, self.after)
        last = rows[self.size - 1].rowid if len(rows) > self.size else None
        view = ReportView(data.compute_results(()), self.translator, self.urls)
        context = selection_section.build_context(view, selection, rows[: self.size]) | {
            "box": box,
            "table_url": _build_table_url(data, self.urls, selection.rowids),
            "next_url": last is not None
            and self.urls.build_url("/selection", box=box, size=self.size, next=last),
        }
        return pages.render_selection(view, context)


@dataclass(frozen=True)
class BoxRedirectTask(Task[str]):
    """The URL of the source's page filtered to the box if there is one, else of the selection."""

    urls: UrlBuilder
    box: Box

    def __call__(self, data: FittedData) -> str:
        table_url = _build_table_url(data, self.urls, describe_selection(data, self.box).rowids)
        return table_url or self.urls.build_url("/selection", box=_format_box(self.box))


@dataclass(frozen=True)
class SelectionDocumentTask(ScorePageTask):
    box: Box

    def __call__(self, data: FittedData) -> str:
        summary = selection_section.build_document(
            data.analysis, describe_selection(data, self.box)
        )
        return serialize_json(
            {"ok": True, **summary, **self.read_page(_make_table(data, self.box))}
        )


@dataclass(frozen=True)
class SelectionCsvTask(CsvTask):
    box: Box

    def make_table(self, data: FittedData) -> ScoreTable:
        return _make_table(data, self.box)


def _make_table(data: FittedData, box: Box) -> ScoreTable:
    return ScoreTable(data, data.options.extra, row_filter=partial(find_rows_inside, data, box))


def _format_box(box: Box) -> str:
    return ",".join(map(repr, box))


def _build_table_url(data: FittedData, urls: UrlBuilder, rowids: list[int] | None) -> str | None:
    schema, url = data.analysis.schema, None
    if rowids and schema.rowid:
        url = urls.get_filtered_url(schema.key[0] if schema.key_is_rowid else schema.rowid, rowids)
    elif rowids and len(schema.key) == 1:
        keys = [key for (key,) in data.dataset.fetch_cells(rowids, schema.key)]
        url = urls.get_filtered_url(schema.key[0], keys)
    elif rowids and schema.view_id:
        url = urls.get_filtered_url(schema.view_id, rowids)
    return url if url and len(url) <= MAX_URL_LENGTH else None
