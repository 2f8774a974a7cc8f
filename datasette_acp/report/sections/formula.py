"""The model as SQL."""

from ...analysis.data import Statistic
from ...analysis.result import Analysis
from ...messages import Message, _
from ...persistence.formula import find_formula
from ..view import Context, ReportView

SHOWN_CHARACTERS = 50_000


def list_statistics(analysis: Analysis) -> list[Statistic]:
    return [find_formula]


def build_context(view: ReportView) -> Context:
    if view.urls and view.urls.hide_sql:
        return {
            "sql": None,
            "unavailable_reason": _("This query's SQL is hidden. Download the scores."),
        }
    sql = view.results[find_formula]
    if isinstance(sql, Message):
        return {"sql": None, "unavailable_reason": sql}
    return {
        "sql": sql[:SHOWN_CHARACTERS],
        "cut": len(sql) > SHOWN_CHARACTERS,
        "run": view.urls and view.urls.get_query_url(sql),
    }
