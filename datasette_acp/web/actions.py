"""The PCA links on Datasette's own pages."""

import json
from typing import Any
from urllib.parse import urlencode

from datasette.utils import tilde_decode

from ..messages import _
from ..sqlite.connection import Connection
from ..sqlite.schema import has_null_key, read_primary_key
from ..sqlite.syntax import find_parameter_names
from . import compat
from .arguments import DISPLAY_KEYS, TRANSIENT_KEYS, Pairs, choose_translator, get_query_pairs

type Actions = list[dict[str, str]]

LINK_SCRIPT = """(action => {
  const link = Object.assign(document.createElement("a"), action);
  const paragraph = document.createElement("p");
  paragraph.append(link);
  document.querySelector("h1")?.after(paragraph);
})(%s);"""


def get_base_url(datasette: Any, database: str, name: str | None) -> str:
    urls = datasette.urls
    return f"{urls.database(database) if name is None else urls.table(database, name)}/-/pca"


def list_table_actions(datasette: Any, request: Any, database: str, table: str) -> Actions:
    skipped = {*DISPLAY_KEYS, *TRANSIENT_KEYS}
    pairs = [(key, value) for key, value in get_query_pairs(request) if key not in skipped]
    return _make_action(request, get_base_url(datasette, database, table), pairs)


async def list_query_actions(
    datasette: Any, request: Any, database: str, name: str | None
) -> Actions:
    sql = request.args.get("sql")
    if name is not None:
        query = await compat.get_stored_query(datasette, request.actor, database, name)
        sql = None if query is None or query.is_write else query.sql
    if not sql:
        return []
    parameter_names = [*find_parameter_names(sql), *(["sql"] if name is None else [])]
    pairs = [(key, value) for key, value in get_query_pairs(request) if key in parameter_names]
    return _make_action(request, get_base_url(datasette, database, name), pairs)


async def list_row_actions(datasette: Any, request: Any, database: str, table: str) -> Actions:
    if await datasette.databases[database].execute_fn(lambda c: _has_null_key(c, table)):
        return []  # the analysis then keys rows by rowid, so this page's key would name another
    translate = choose_translator(request).translate
    return [
        {
            "href": f"{get_base_url(datasette, database, table)}/row/{request.url_vars['pks']}",
            "label": translate(_("Explain with PCA")),
            "description": translate(_("Where this row stands among the others, and why")),
        }
    ]


def _has_null_key(connection: Connection, table: str) -> bool:
    return has_null_key(connection, table, read_primary_key(connection, table))


async def build_query_link_script(datasette: Any, request: Any, database: str) -> str:
    """For query pages that have no menu of actions."""
    name = request.url_vars.get("table")
    for action in await list_query_actions(
        datasette, request, database, name and tilde_decode(name)
    ):
        link = {"href": action["href"], "text": action["label"], "title": action["description"]}
        return LINK_SCRIPT % json.dumps(link).replace("<", "\\u003c")
    return ""


def _make_action(request: Any, base: str, pairs: Pairs) -> Actions:
    translate = choose_translator(request).translate
    return [
        {
            "href": f"{base}?{urlencode(pairs)}" if pairs else base,
            "label": translate(_("PCA")),
            "description": translate(_("Principal component analysis of these rows")),
        }
    ]
