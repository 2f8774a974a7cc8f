"""The banner on a saved table's page: its origin, its state, and its actions. No numpy."""

import math
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from ...errors import AcpError
from ...options.arguments import parse_options, to_query_pairs
from ...persistence import store
from ...persistence.checksums import compute_source_checksum
from ...persistence.join import build_example_query
from ...persistence.markers import LOADINGS, SCORES
from ...persistence.record import Record, read_model
from ...rendering import get_static_version, render_template
from ...report.methods import METHOD_NAMES
from .. import compat
from ..actions import get_base_url
from ..arguments import Pairs, choose_translator
from ..config import get_settings
from ..context import execute_read
from ..permissions import access
from ..permissions.saved_scores import is_marked

MAX_SHOWN_AXES = 10
MAX_SHOWN_VARIABLES = 50


def build_report_pairs(datasette: Any, db: Any, saved: store.SavedAnalysis) -> Pairs:
    """The query string that repeats a saved analysis, whatever the configured defaults are now."""
    origin = saved.origin
    pairs = [("sql", origin.name)] if origin.kind == "sql" else []
    pairs += [(key, value) for key, value in (*origin.filters, *saved.record.options)]
    defaults = get_settings(datasette, db.name, origin.url_name).defaults
    unset = dict(to_query_pairs(parse_options(defaults))).keys() - dict(pairs).keys() - {"_column"}
    return pairs + [(key, "") for key in sorted(unset)]


async def render_banner(datasette: Any, request: Any, database: str, table: str) -> str:
    db, actor, urls = datasette.databases[database], request.actor, datasette.urls
    if not await is_marked(datasette, database, table):
        return ""
    try:
        if not (saved := await execute_read(db, store.find_saved, table)):
            return ""
        query = await execute_read(db, build_example_query, saved)
        model = await execute_read(db, read_model, saved.record.id)
        has_source_changed = await _detect_source_change(datasette, actor, db, saved)
    except AcpError:
        return ""  # the table's page must not fail for its banner
    source_name = saved.origin.url_name
    base = get_base_url(datasette, database, saved.parts[saved.role].name)
    if saved.record.get_option_values("_sup_row"):
        report = f"{base}/report"  # which finds those rows again
    else:
        pairs = build_report_pairs(datasette, db, saved)
        report = f"{get_base_url(datasette, database, source_name)}?{urlencode(pairs)}"
    other = saved.parts.get(LOADINGS if saved.role == SCORES else SCORES)
    defaults = parse_options(get_settings(datasette, database, source_name).defaults)
    can_save = await access.can_save(datasette, actor, db, saved.origin)
    stylesheet = urls.static_plugins("datasette_acp", "acp-saved.css")
    return render_template(
        "acp_saved.html",
        choose_translator(request, defaults.lang),
        stylesheet=f"{stylesheet}?{get_static_version()}",
        saved=saved,
        method=METHOD_NAMES[saved.record.method],
        is_live=saved.parts[saved.role].kind == "view",
        has_source_changed=has_source_changed,
        filters=_describe_filters(saved.record),
        shares=saved.record.percent[:MAX_SHOWN_AXES],
        loadings=_compute_loadings(model),
        options={
            key: values
            for key, _value in saved.record.options
            if (values := saved.record.get_option_values(key))
        },
        report=report,
        query=query if await compat.can_execute_sql(datasette, actor, database) else None,
        sql_page=compat.get_query_page_url(datasette, database),
        other=other and urls.table(database, other.name),
        base=base,
        csrftoken=compat.get_csrf_token(request) if can_save else None,
    )


async def _detect_source_change(
    datasette: Any, actor: compat.Actor, db: Any, saved: store.SavedAnalysis
) -> bool | None:
    """None if unknown: the record has no checksum, or the source is missing or times out."""
    origin, sql = saved.origin, saved.origin.name
    if not (recorded := saved.record.details.get("source_checksum")):
        return None
    if origin.kind == "query":
        query = await compat.get_stored_query(datasette, actor, db.name, origin.name)
        if not query or query.is_write:
            return None
        sql = query.sql
    current = await execute_read(db, compute_source_checksum, origin, sql)
    return None if current is None else current != recorded


def _describe_filters(record: Record) -> list[str]:
    """In Datasette's words if they were recorded, or else as they were in the URL."""
    return record.details.get("filter_descriptions") or [
        value if key == "_where" else f"{key} = {value}" for key, value in record.filters
    ]


def _compute_loadings(model: dict[str, Any]) -> list[tuple[str, list[float]]]:
    """Each variable's coordinates on the first axes. Empty for a wide or a corrupt model."""
    with suppress(ValueError, TypeError, KeyError, IndexError):
        if len(model["variables"]) <= MAX_SHOWN_VARIABLES:
            axes = list(zip(model["eigenvectors"], model["eigenvalues"], strict=True))
            return [
                (name, [axis[index] * math.sqrt(value) for axis, value in axes[:MAX_SHOWN_AXES]])
                for index, name in enumerate(model["variables"])
            ]
    return []
