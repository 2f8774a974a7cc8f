"""For embeddings: the size of reduced vectors against the neighbours that they keep."""

from dataclasses import dataclass

from ...analysis.data import Statistic
from ...analysis.result import Analysis
from ...analysis.statistics.recall import MAX_SAMPLE_ROWS, compute_recall
from ...messages import _
from ..tables import Column, Table
from ..view import ReportView

ANCHOR = "vector-sizes"


@dataclass(frozen=True)
class VectorSizes:
    anchor: str
    table: Table
    more_url: str | None  # when only the leading axes were computed


def list_statistics(analysis: Analysis) -> list[Statistic]:
    return [compute_recall] if analysis.options.vector else []


def build_vector_sizes(view: ReportView) -> VectorSizes | None:
    analysis, urls = view.analysis, view.urls
    if urls is None or not analysis.options.vector:
        return None
    recalls = view.results[compute_recall]
    counts = [recall.components for recall in recalls]
    links = [f"{urls.build_url(components=count)}#{ANCHOR}" for count in counts]
    columns = [
        Column(_("Components"), counts, links=links),
        Column(_("Bytes per row"), [recall.bytes_per_row for recall in recalls], "d"),
        Column(
            _("Share of the original size"),
            [100 * count / len(analysis.variables) for count in counts],
            "%",
        ),
        Column(_("Neighbours kept"), [100 * recall.recall_at_10 for recall in recalls], "%"),
    ]
    note = _(
        "“Neighbours kept” is the share of a row's 10 nearest neighbours that are still among its "
        "10 nearest after the reduction, within a sample of up to {count} rows. Choose a number of "
        "components, then save.",
        count=MAX_SAMPLE_ROWS,
    )
    more_url = f"{urls.add_extra('recall')}#{ANCHOR}" if analysis.model.is_truncated else None
    return VectorSizes(ANCHOR, Table(_("Size against neighbour recall"), columns, note), more_url)
