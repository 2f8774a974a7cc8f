"""Datasette's hooks. Each imports what it needs when called, so start-up never loads numpy."""

from typing import Any

from datasette import hookimpl

from .web import actions, compat, config

_NAME = r"[^/.]+"
_BASE = rf"^/(?P<database>{_NAME})(?:/(?P<table>{_NAME}))?/-/pca"


@hookimpl
def startup(datasette: Any) -> None:
    config.check(datasette)


@hookimpl
def register_routes() -> list[tuple[str, Any]]:
    async def pca(datasette: Any, request: Any) -> Any:
        from .web.routes import respond

        return await respond(datasette, request)

    return [(rf"{_BASE}(?P<view>[./].+)?\Z", pca)]


@hookimpl
def prepare_jinja2_environment(env: Any) -> None:
    from jinja2 import ChoiceLoader, FileSystemLoader

    from .rendering import TEMPLATES

    # Datasette looks only inside the package, where an editable install has no templates.
    env.loader = ChoiceLoader([env.loader, FileSystemLoader(TEMPLATES)])


@hookimpl
def table_actions(datasette: Any, database: str, table: str, request: Any) -> Any:
    return actions.for_table(datasette, request, database, table)


@hookimpl
def view_actions(datasette: Any, database: str, view: str, request: Any) -> Any:
    return actions.for_table(datasette, request, database, view)


@hookimpl
def query_actions(datasette: Any, database: str, query_name: str | None, request: Any) -> Any:
    return actions.for_query(datasette, request, database, query_name)


@hookimpl
def row_actions(datasette: Any, database: str, table: str, request: Any) -> Any:
    return actions.for_row(datasette, request, database, table)


@hookimpl
def extra_body_script(datasette: Any, template: str, database: str, request: Any) -> Any:
    if template == "query.html" and not compat.HAS_QUERY_ACTIONS:
        return actions.query_link_script(datasette, request, database)
    return None


@hookimpl
def register_commands(cli: Any) -> None:
    from .cli import register

    register(cli)
