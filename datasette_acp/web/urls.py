"""The URLs that a request's report links to."""

from ..report.urls import UrlBuilder
from ..sources.source import ROWID_NAMES
from . import compat
from .arguments import is_filter
from .context import RequestContext


def make_url_builder(
    context: RequestContext, origin: str = "", can_run_sql: bool = False
) -> UrlBuilder:
    datasette, database = context.datasette, context.db.name
    sql_page = compat.get_query_page_url(datasette, database)
    source_page = sql_page if context.name is None else datasette.urls.table(database, context.name)
    return UrlBuilder(
        base=f"{origin}{context.base}",
        pairs=tuple(context.pairs),
        source_page=f"{origin}{source_page}",
        filters=tuple(pair for pair in context.pairs if is_filter(pair[0])),
        filter_columns=frozenset(
            [*context.columns, *ROWID_NAMES] if context.source.table is not None else ()
        ),
        sql_page=sql_page if can_run_sql else None,
        hide_sql=context.hide_sql,
    )
