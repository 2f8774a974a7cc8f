"""Every difference between Datasette 0.65 and 1.0, and every use of their private parts."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from datasette import Forbidden, Request, utils
from datasette.utils import sqlite3
from datasette.utils.sqlite import using_pysqlite3
from datasette.version import __version__
from markupsafe import escape

# Most of these exist in only one version, and are imported only where that version runs.
lazy from datasette import events
lazy from datasette.filters import Filters, column_type_has_no_affinity
lazy from datasette.m2m import through_redirect_query_string
lazy from datasette.permissions import Action, PermissionSQL
lazy from datasette.resources import DatabaseResource, QueryResource, TableResource
lazy from datasette.utils.sqlite import set_read_limits
lazy from datasette.views.base import ureg
lazy from datasette.views.database import MagicParameters

from ..sqlite.syntax import fold_identifier_case
lazy from ..persistence.store import SaveResult
lazy from ..sources.source import Label

IS_V1 = not __version__.startswith("0.")
HAS_QUERY_ACTIONS = HAS_RELATIONSHIP_FILTERS = HAS_TABLE_SLOT = IS_V1
# Which of the two a URL names when a stored query and a table share a name.
QUERY_HIDES_TABLE = not IS_V1

ALLOW_STREAM_SETTING = "default_allow_stream" if IS_V1 else "allow_csv_stream"
MAX_STREAM_MB_SETTING = "max_stream_mb" if IS_V1 else "max_csv_mb"

SAVE = "acp-save"

Actor = dict[str, Any] | None
Rule = tuple[str | None, str | None, bool]  # database, table, allowed


@dataclass(frozen=True)
class StoredQuery:
    sql: str
    is_write: bool
    hide_sql: bool
    is_trusted: bool  # runs without the execute-sql permission
    is_from_publisher: bool  # trusted, and defined by the configuration or a plugin, not by a user
    title: str | None


async def can_view_table(datasette: Any, actor: Actor, database: str, table: str) -> bool:
    if not IS_V1:
        return await _check_cascade(datasette, actor, database, ("view-table", (database, table)))
    resource = TableResource(database, table)
    return await datasette.allowed(action="view-table", resource=resource, actor=actor)


async def list_viewable_tables(datasette: Any, actor: Actor, database: str) -> list[str]:
    """For 1.0: the tables that an actor may view, of those already in its catalogue."""
    page = await datasette.allowed_resources("view-table", actor, parent=database, limit=1000)
    return [resource.child async for resource in page.all()]


async def can_view_query(datasette: Any, actor: Actor, database: str, name: str) -> bool:
    if not IS_V1:
        return await _check_cascade(datasette, actor, database, ("view-query", (database, name)))
    resource = QueryResource(database, name)
    return await datasette.allowed(action="view-query", resource=resource, actor=actor)


async def can_execute_sql(datasette: Any, actor: Actor, database: str) -> bool:
    if not IS_V1:
        # On its own, execute-sql would ignore the database's allow block.
        return await _check_cascade(
            datasette, actor, database
        ) and await datasette.permission_allowed(actor, "execute-sql", database, default=True)
    resource = DatabaseResource(database)
    return await datasette.allowed(action="execute-sql", resource=resource, actor=actor)


async def _check_cascade(datasette: Any, actor: Actor, database: str, *specific: Any) -> bool:
    """0.65's cascade: the most specific rule that applies decides."""
    try:
        await datasette.ensure_permissions(
            actor, [*specific, ("view-database", database), "view-instance"]
        )
    except Forbidden:
        return False
    return True


async def get_stored_query(
    datasette: Any, actor: Actor, database: str, name: str
) -> StoredQuery | None:
    if IS_V1:
        query = await datasette.get_query(database, name)
        return query and StoredQuery(
            query.sql,
            query.is_write,
            query.hide_sql,
            is_trusted=query.is_trusted,
            is_from_publisher=query.is_trusted and query.source != "user",
            title=query.title,
        )
    query = await datasette.get_canned_query(database, name, actor)
    return query and StoredQuery(
        query["sql"],
        bool(query.get("write")),
        bool(query.get("hide_sql")),
        True,
        True,
        query.get("title"),
    )


async def get_magic_parameters(datasette: Any, request: Any, sql: str) -> Any:
    """Looks up :_actor_id and its like. It is given no URL values to fall back on."""
    if not IS_V1:
        return MagicParameters({}, request, datasette)
    magic = MagicParameters(sql, {}, request, datasette)
    await magic.execute_params()
    return magic


def build_column_filters(
    datasette: Any, database: str, table: str, pairs: list[tuple[str, str]]
) -> Any:
    if IS_V1:
        return Filters(pairs)
    return Filters(pairs, datasette.table_metadata(database, table).get("units", {}), ureg)


async def build_where_clauses(
    datasette: Any, database: str, table: str, filters: Any
) -> tuple[list[str], dict[str, Any]]:
    if not (IS_V1 and filters.has_selections()):
        return filters.build_where_clauses(table)
    columns = await datasette.get_database(database).table_column_details(table)
    untyped = {column.name for column in columns if column_type_has_no_affinity(column.type)}
    return filters.build_where_clauses(table, no_affinity_columns=untyped)


def translate_through_filter(request: Any) -> Any:
    """1.0 replaces _through, which an analysis saved on 0.65 may have recorded, with _m2m."""
    if IS_V1 and (query_string := through_redirect_query_string(request.query_string)):
        return Request({**request.scope, "query_string": query_string.encode()}, request.receive)
    return request


def add_cors_headers(datasette: Any, request: Any, headers: dict[str, str]) -> None:
    if IS_V1:
        datasette.add_cors_headers(request, headers)
    elif datasette.cors:
        utils.add_cors_headers(headers)
        headers["Access-Control-Allow-Headers"] = "Authorization, Content-Type"


async def get_label(db: Any, name: str) -> Label | None:
    try:
        if not IS_V1:
            return await db.label_column_for_table(name)
        label = await db.table_label(name)
    # Datasette's detection misquotes some names, and on 1.0 queries the indexes of a view.
    except sqlite3.Error, AttributeError:
        return None
    return label and (label.column or label)


async def get_column_descriptions(datasette: Any, database: str, table: str) -> dict[str, str]:
    if IS_V1:  # its get_column_metadata takes one query for each column
        rows = await datasette.get_internal_database().execute(
            "select column_name, value from metadata_columns "
            "where database_name = ? and resource_name = ? and key = 'description'",
            [database, table],
        )
    else:
        rows = (datasette.table_metadata(database, table).get("columns") or {}).items()
    return {str(name): str(text) for name, text in rows if text}


def get_query_page_url(datasette: Any, database: str) -> str:
    return f"{datasette.urls.database(database)}{'/-/query' if IS_V1 else ''}"


def get_configured_databases(datasette: Any) -> dict[str, Any]:
    return _get_configuration(datasette).get("databases") or {}


def _get_configuration(datasette: Any) -> dict[str, Any]:
    return datasette.config if IS_V1 else datasette.metadata()


def prepare_connection(datasette: Any, connection: Any, database: str) -> None:
    """Apply the extensions, plugin functions and limits of Datasette's own read connections."""
    apply_limits = None if IS_V1 else set_read_limits(connection)
    datasette._prepare_connection(connection, database)
    # Last, since --crossdb and plugins may attach databases.
    if apply_limits:
        apply_limits()
    elif not using_pysqlite3:  # which has no setlimit
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)


def is_root(datasette: Any, actor: Actor) -> bool:
    return (actor or {}).get("id") == "root" and (not IS_V1 or datasette.root_enabled)


def find_allow_block(datasette: Any, database: str, kind: str, name: str) -> Any:
    """The most specific allow block configured over a table, or over a stored query."""
    section, action = ("tables", "view-table") if kind == "table" else ("queries", "view-query")
    in_database = get_configured_databases(datasette).get(database) or {}
    blocks = in_database.get(section) or {}  # YAML reads a name such as 2020 as a number
    own_rules = [
        block
        for key, block in blocks.items()
        if fold_identifier_case(str(key)) == fold_identifier_case(name)
    ]
    for level in (*own_rules, in_database, _get_configuration(datasette)):
        if isinstance(level, dict):
            granted = (level.get("permissions") or {}).get(action) if IS_V1 else None
            for block in (granted, level.get("allow")):
                if block is not None:
                    return bool(block) if isinstance(block, int) else block
    return None


def make_save_action() -> Any:
    return Action(name=SAVE, description="Save the scores of a PCA", resource_class=TableResource)


async def can_save(
    datasette: Any, actor: Actor, database: str, table: str | None, configured: bool
) -> bool:
    """On 1.0 the allow_save setting reaches Datasette as rules, so `configured` is not needed."""
    if not IS_V1:
        resource = database if table is None else (database, table)
        # Without an actor there is no cookie, and 0.65 then checks no token.
        return bool(actor) and await datasette.permission_allowed(
            actor, SAVE, resource, default=configured or is_root(datasette, actor)
        )
    resource = DatabaseResource(database) if table is None else TableResource(database, table)
    return await datasette.allowed(action=SAVE, resource=resource, actor=actor)


def build_permission_sql(rules: Sequence[Rule], reason: str) -> Any:
    """For 1.0. All the rules are bound as one parameter."""
    sql = """
        select json_extract(value, '$[0]') as parent, json_extract(value, '$[1]') as child,
          json_extract(value, '$[2]') as allow, :acp_reason as reason
        from json_each(:acp_rules)
    """
    params = {"acp_rules": json.dumps(rules), "acp_reason": reason}
    return PermissionSQL(sql, params) if rules else None


def get_csrf_token(request: Any) -> str:
    return "" if IS_V1 else request.scope["csrftoken"]()


def is_unchecked_cross_site(request: Any) -> bool:
    """0.65 lets a cross-site form through when a password, not a cookie, names the visitor."""
    has_token = request.headers.get("authorization", "").startswith("Bearer ")
    return not (IS_V1 or has_token) and request.headers.get("sec-fetch-site") == "cross-site"


async def execute_write[T](db: Any, writer: Callable[[Any], T], request: Any) -> T:
    """Run on the database's one write thread. The writer opens its own transaction."""
    if not IS_V1:
        return await db.execute_write_fn(writer)
    return await db.execute_write_fn(writer, transaction=False, request=request)


async def emit_write_events(
    datasette: Any, actor: Actor, database: str, result: SaveResult
) -> None:
    """Notify 1.0's catalogue and event listeners of a write. It has no events for views."""
    if not IS_V1:
        return
    await datasette.refresh_schemas(force=True)
    for item in result.dropped:
        if item.kind == "table":
            await datasette.track_event(events.DropTableEvent(actor, database, item.name))
    for item, rows in result.created:
        if item.kind == "table":
            event_arguments = (actor, database, item.name)
            await datasette.track_event(events.CreateTableEvent(*event_arguments, item.sql))
            await datasette.track_event(
                events.InsertRowsEvent(*event_arguments, rows, False, False)
            )


def insert_above_description(
    datasette: Any, database: str, table: str, html: str
) -> dict[str, Any]:
    """0.65's table page has no slot for plugins, so `html` joins the table's description."""
    metadata = dict(datasette.table_metadata(database, table))
    datasette.update_with_inherited_metadata(metadata)
    own_rules = metadata.get("description_html") or escape(metadata.get("description") or "")
    return {"metadata": {**metadata, "description_html": f"{html}{own_rules}"}}
