"""Datasette's hooks. Imports that would load numpy are lazy, so that start-up stays fast."""

import asyncio
import sys
from functools import cache, partial
from typing import Any

from datasette import hookimpl
from jinja2 import ChoiceLoader, FileSystemLoader

from .persistence.project_function import register_project_function
from .persistence.record import TABLE as RECORD_TABLE
from .web import cache_headers, compat, config, priority, recovery
from .web.permissions import access, request_scope, saved_scores
lazy from .cli import register_command
lazy from .rendering import TEMPLATES
lazy from .web import actions
lazy from .web.routes import handle_request
lazy from .web.views.saved_banner import render_banner
lazy from .web.views.saved_page import explain_stale_copies

_NAME = r"[^/.]+"
_BASE = rf"^/(?P<database>{_NAME})(?:/(?P<table>{_NAME}))?/-/pca"


@hookimpl
def startup(datasette: Any) -> None:
    config.validate_configuration(datasette)


@hookimpl(tryfirst=True)  # Datasette 1.0 reads its databases before it calls startup
def prepare_connection(conn: Any, datasette: Any, database: str) -> None:
    recovery.rollback_interrupted_write(datasette, database)
    register_project_function(conn)


@cache
def _load_handler() -> Any:
    return handle_request  # resolves the lazy import


@hookimpl
def register_routes() -> list[tuple[str, Any]]:
    async def serve_pca(datasette: Any, request: Any) -> Any:
        if not _load_handler.cache_info().currsize:
            await asyncio.to_thread(_load_handler)  # loading numpy must not block the event loop
        return await _load_handler()(datasette, request)

    return [(rf"{_BASE}(?P<view>[./].+)?\Z", serve_pca)]


@hookimpl
def prepare_jinja2_environment(env: Any) -> None:
    # Datasette looks only inside the package, where an editable install has no templates.
    env.loader = ChoiceLoader([env.loader, FileSystemLoader(TEMPLATES)])


@hookimpl
def table_actions(datasette: Any, database: str, table: str, request: Any) -> Any:
    return actions.list_table_actions(datasette, request, database, table)


@hookimpl
def view_actions(datasette: Any, database: str, view: str, request: Any) -> Any:
    return actions.list_table_actions(datasette, request, database, view)


@hookimpl
def query_actions(datasette: Any, database: str, query_name: str | None, request: Any) -> Any:
    return actions.list_query_actions(datasette, request, database, query_name)


@hookimpl
def row_actions(datasette: Any, database: str, table: str, request: Any) -> Any:
    return actions.list_row_actions(datasette, request, database, table)


@hookimpl
def extra_body_script(datasette: Any, template: str, database: str, request: Any) -> Any:
    if template == "query.html" and not compat.HAS_QUERY_ACTIONS:
        return actions.build_query_link_script(datasette, request, database)
    return None


@hookimpl
def top_table(datasette: Any, request: Any, database: str, table: str) -> Any:
    return render_banner(datasette, request, database, table)


@hookimpl
def extra_template_vars(
    datasette: Any, request: Any, database: str, table: str | None, view_name: str
) -> Any:
    async def add_banner() -> dict[str, Any]:
        html = await top_table(datasette, request, database, table)
        return (
            compat.insert_above_description(datasette, database, table or "", html) if html else {}
        )

    return add_banner if view_name == "table" and table and not compat.HAS_TABLE_SLOT else None


@hookimpl
def register_actions() -> list[Any]:
    return [compat.make_save_action()]


@hookimpl(trylast=True)  # on Datasette 0.65 the last result that is not None is used
async def permission_allowed(datasette: Any, actor: Any, action: str, resource: Any) -> bool | None:
    is_table = action == "view-table" and resource is not None
    return False if is_table and await saved_scores.is_denied(datasette, actor, *resource) else None


@hookimpl
async def permission_resources_sql(datasette: Any, actor: Any, action: str) -> Any:
    if action == compat.SAVE:
        return compat.build_permission_sql(
            access.list_save_rules(datasette, actor), "allow_save setting"
        )
    if action == "view-table":
        denied = await saved_scores.list_denied_tables(datasette, actor)
        denials = [(database, table, False) for database, table in denied]
        return compat.build_permission_sql(denials, "saved from something this actor cannot view")
    return None


@hookimpl
def filters_from_request(datasette: Any, request: Any, database: str, table: str) -> Any:
    # A coroutine would never be awaited if an earlier hook raised, so Datasette gets a callable.
    own_plugin = sys.modules[__name__]
    return partial(
        saved_scores.deny_if_source_filtered, datasette, request, database, table, own_plugin
    )


@hookimpl
def forbidden(datasette: Any, request: Any) -> Any:
    return explain_stale_copies(datasette, request)


@hookimpl
def get_metadata(key: str | None, database: str | None, table: str | None) -> Any:
    """For Datasette 0.65. 1.0 hides every table whose name starts with an underscore."""
    if database and key is None and table is None:
        return {"databases": {database: {"tables": {RECORD_TABLE: {"hidden": True}}}}}
    return None


@hookimpl
def asgi_wrapper(datasette: Any) -> Any:
    return lambda app: request_scope.wrap_with_request_scope(
        datasette, priority.wrap_with_tracking(datasette, app)
    )


@hookimpl(specname="asgi_wrapper", trylast=True)  # the last wrapper is the outermost
def wrap_outermost() -> Any:
    return cache_headers.wrap_with_no_store


@hookimpl
def register_commands(cli: Any) -> None:
    register_command(cli)
