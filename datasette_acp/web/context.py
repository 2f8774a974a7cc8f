"""Resolves a request to the Source that it names, after checking permissions."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from datasette.utils import InvalidSql, sqlite3, tilde_decode, validate_sql_select

from ..errors import AcpError
from ..messages import Message, Translator, _
from ..options import Options
from ..options.arguments import parse_options
from ..settings import Settings
from ..sources.source import Label, Source
from ..sqlite.connection import Connection, fetch_all
from ..sqlite.errors import make_no_table_error, translate_error, translate_errors
from ..sqlite.schema import get_relation_kind, list_columns
from ..sqlite.syntax import find_parameter_names
from . import compat
from .actions import get_base_url
from .arguments import (
    MAX_ARGUMENT_COUNT,
    TRANSIENT_KEYS,
    Pairs,
    check_argument_count,
    choose_translator,
    extract_options,
    get_query_pairs,
    is_core_filter,
    reject_misspelt_options,
)
from .config import get_settings
from .filters import build_page_conditions
from .permissions import access


@dataclass(frozen=True)
class RequestContext:
    datasette: Any
    request: Any
    db: Any
    name: str | None  # of a table, a view or a stored query
    source: Source
    hide_sql: bool = False
    descriptions: list[Message | str] = field(default_factory=list)  # of the filters
    columns: list[str] = field(default_factory=list)  # a table's or view's
    title: str | None = None  # a stored query's
    parameters: dict[str, str] = field(default_factory=dict)  # a query's, without magic ones
    options_override: Options | None = None

    @cached_property
    def settings(self) -> Settings:
        return get_settings(self.datasette, self.db.name, self.name)

    @cached_property
    def pairs(self) -> Pairs:
        """The filters and options that links repeat."""
        return [pair for pair in get_query_pairs(self.request) if pair[0] not in TRANSIENT_KEYS]

    @cached_property
    def options(self) -> Options:
        if self.options_override:
            return self.options_override
        reject_misspelt_options(self.pairs)
        return parse_options(extract_options(self.pairs), self.settings.defaults)

    def with_options(self, options: Options) -> RequestContext:
        return replace(self, options_override=options)

    @cached_property
    def translator(self) -> Translator:
        return choose_translator(self.request, parse_options(self.settings.defaults).lang)

    @property
    def base(self) -> str:
        return get_base_url(self.datasette, self.db.name, self.name)


def get_database(datasette: Any, request: Any) -> Any:
    try:
        return datasette.get_database(route=tilde_decode(request.url_vars["database"]))
    except KeyError:
        raise AcpError("not_found", _("There is no such database."), 404) from None


async def resolve_request(datasette: Any, request: Any) -> RequestContext:
    check_argument_count(len(get_query_pairs(request)), MAX_ARGUMENT_COUNT)
    db, name = get_database(datasette, request), request.url_vars["table"]
    if name is None:
        context = await _resolve_user_query(datasette, request, db)
    else:
        context = await _resolve_named_source(datasette, request, db, tilde_decode(name))
    return await _add_supplementary_condition(context)


async def _resolve_named_source(datasette: Any, request: Any, db: Any, name: str) -> RequestContext:
    actor = request.actor
    kind = await execute_read(db, get_relation_kind, name)
    may_be_query = kind is None or compat.QUERY_HIDES_TABLE
    if may_be_query and (query := await compat.get_stored_query(datasette, actor, db.name, name)):
        await access.require_stored_query(datasette, actor, db.name, name, query)
        return await _resolve_stored_query(datasette, request, db, name, query)
    await access.require_table(datasette, actor, db.name, name)
    if kind is None:
        raise make_no_table_error()
    if "_where" in request.args:
        await access.require_sql(datasette, actor, db.name)
    # A broken view has no columns, and is refused only if it is read: it can still be deleted.
    columns = await execute_read(db, partial(list_columns, hidden_too=True), name)
    conditions = await build_page_conditions(datasette, request, db.name, name, columns)
    source = Source(
        table=name,
        where=conditions.where,
        params=conditions.params,
        plain_where=conditions.has_only_column_filters,
        is_actor_specific=conditions.has_plugin_filters,
        sql_limit_ms=datasette.sql_time_limit_ms if "_where" in request.args else None,
        label=await compat.get_label(db, name),
        descriptions=await compat.get_column_descriptions(datasette, db.name, name),
        level_labels=await _find_level_labels(datasette, request, db, name),
    )
    return RequestContext(
        datasette, request, db, name, source, False, conditions.descriptions, columns
    )


async def _resolve_user_query(datasette: Any, request: Any, db: Any) -> RequestContext:
    await access.require_sql(datasette, request.actor, db.name)
    sql = request.args.get("sql") or ""
    try:
        validate_sql_select(sql)
    except InvalidSql as error:
        message = _("Give a select statement as ?sql= ({detail}).", detail=str(error))
        raise AcpError("bad_sql", message) from None
    params = _extract_parameters(request, find_parameter_names(sql), "sql")
    source = Source(sql=sql, params=params, sql_limit_ms=datasette.sql_time_limit_ms)
    return RequestContext(datasette, request, db, None, source, parameters=params)


async def _resolve_stored_query(
    datasette: Any, request: Any, db: Any, name: str, query: compat.StoredQuery
) -> RequestContext:
    if query.is_write:
        raise AcpError("write_query", _("This query writes to the database: it has no rows."))
    names = find_parameter_names(query.sql)
    magic_names = [n for n in names if n.startswith("_") and n.count("_") >= 2]
    params = _extract_parameters(request, [n for n in names if n not in magic_names])
    parameters = dict(params)
    if magic_names:
        try:
            magic = await compat.get_magic_parameters(datasette, request, query.sql)
            params.update({magic_name: magic[magic_name] for magic_name in magic_names})
        except KeyError:
            raise access.make_forbidden_error() from None
    limit = None if query.is_from_publisher else datasette.sql_time_limit_ms
    source = Source(
        sql=query.sql, params=params, sql_limit_ms=limit, is_actor_specific=bool(magic_names)
    )
    return RequestContext(
        datasette,
        request,
        db,
        name,
        source,
        query.hide_sql,
        title=query.title,
        parameters=parameters,
    )


def _extract_parameters(request: Any, names: list[str], *other_keys: str) -> dict[str, Any]:
    for key in request.args:
        if is_core_filter(key) and key not in (*names, *other_keys):
            message = _(
                "A query takes its own parameters and no filters: remove {name:q}.", name=key[:80]
            )
            raise AcpError("bad_filter", message)
    return {name: request.args.get(name) or "" for name in names}


async def _add_supplementary_condition(context: RequestContext) -> RequestContext:
    """Add the condition that marks supplementary rows, unless it is the publisher's own."""
    mark = parse_options(context.settings.defaults).sup_where
    source = replace(context.source, mark=mark)
    requested = context.request.args.getlist("_sup_where")
    if requested and (condition := next(filter(None, reversed(requested)), None)) != mark:
        source = replace(source, mark=condition)
        if condition:
            await access.require_sql(context.datasette, context.request.actor, context.db.name)
            source = replace(source, sql_limit_ms=context.datasette.sql_time_limit_ms)
    return replace(context, source=source)


async def _find_level_labels(
    datasette: Any, request: Any, db: Any, table: str
) -> dict[str, tuple[str, str, Label]]:
    labels = {}
    for column, other, key in await execute_read(db, _list_foreign_keys, table):
        if not await compat.can_view_table(datasette, request.actor, db.name, other):
            continue
        label, columns = (
            await compat.get_label(db, other),
            await execute_read(db, list_columns, other),
        )
        # 0.65 returns a configured label_column even if it does not exist.
        if label and (label in columns or not isinstance(label, str)):
            labels[column] = (other, key, label)
    return labels


async def execute_read[T](db: Any, reader: Callable[..., T], *arguments: Any) -> T:
    """Run a short read on one of Datasette's own connections."""

    def read_translating_errors(connection: Connection) -> T:
        with translate_errors(connection):
            return reader(connection, *arguments)

    try:
        return await db.execute_fn(read_translating_errors)
    except sqlite3.Error as error:  # the connection itself could not be opened
        raise translate_error(error) from error


def _list_foreign_keys(connection: Connection, table: str) -> list[tuple[str, str, str]]:
    """Each one-column foreign key, as (column, other table, its key).

    sqlite-utils does not resolve the case of the other table's name, or check that it exists.
    """
    return fetch_all(
        connection,
        """
        select link."from", other.name, key.name
        from pragma_foreign_key_list(:table) as link
        join sqlite_master as other
          on other.type = 'table' and other.name = link."table" collate nocase
        join pragma_table_info(other.name) as key
          on iif(link."to" is null, key.pk = 1, key.name = link."to" collate nocase)
        group by link.id having count(*) = 1
        """,
        {"table": table},
    )
