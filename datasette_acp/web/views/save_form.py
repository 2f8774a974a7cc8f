"""The fields of a save: shown as a form, and read back from a form or from JSON."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl

from markupsafe import Markup

from ...errors import AcpError
from ...messages import _
from ...options.arguments import to_query_pairs
from ...options.values import BOOLEAN, parse_value
from ...persistence import save_options, store
from ...persistence.markers import LOADINGS, SCORES
from ...persistence.record import Origin
from ...rendering import render_template
from .. import compat
from ..arguments import is_filter
from ..context import RequestContext, execute_read
from ..permissions import access
from ..responses import has_json_body, read_body, read_json_object
from ..urls import make_url_builder

FIELDS = ("table", "as", "replace", "loadings")


def get_origin(context: RequestContext) -> Origin:
    if context.source.table is not None:
        return Origin(
            "table", context.source.table, [pair for pair in context.pairs if is_filter(pair[0])]
        )
    parameters = list(context.source.params.items())
    if context.name is None:
        return Origin("sql", context.source.sql or "", parameters)
    return Origin("query", context.name, parameters)


async def render_panel(
    context: RequestContext,
    fields: Mapping[str, Any] | None = None,
    is_embedding: bool = False,
    has_ranks: bool = False,
) -> Markup:
    """The form, with its submitted `fields` or its defaults, or why this actor cannot save."""
    urls, origin = make_url_builder(context), get_origin(context)
    if has_ranks:
        urls = replace(urls, pairs=(*urls.pairs, ("_extra", "rank")))
    try:
        await access.require_save(context.datasette, context.request.actor, context.db, origin)
        save_options.require_impersonal(context.source)
    except AcpError as error:
        return render_template("acp_save.html", context.translator, urls=urls, error=error.message)
    defaults = {
        "table": save_options.make_default_name(origin),
        "as": "vector" if is_embedding else "table",
    }
    if fields is None:
        fields = await _find_replacement_fields(context, origin)
    return render_template(
        "acp_save.html",
        context.translator,
        urls=urls,
        error=None,
        fields={**defaults, **fields},
        offers_vector=is_embedding or fields.get("as") == "vector",
        csrftoken=compat.get_csrf_token(context.request),
    )


async def _find_replacement_fields(context: RequestContext, origin: Origin) -> dict[str, Any]:
    """If this very analysis is already saved, the form offers to replace it."""
    datasette, options = context.datasette, to_query_pairs(context.options.drop_display_options())
    saved = await execute_read(context.db, store.find_repeated_analysis, origin, options)
    if saved is None:
        return {}
    name = saved.parts[SCORES].name
    if not await compat.can_view_table(datasette, context.request.actor, context.db.name, name):
        return {}
    return {"table": name, "as": saved.kind, "replace": True, "loadings": LOADINGS in saved.parts}


async def read_fields(request: Any) -> dict[str, Any]:
    if has_json_body(request):
        return await read_json_object(request)
    body = (await read_body(request)).decode(errors="replace")
    fields = dict(parse_qsl(body, keep_blank_values=True))
    fields.pop("csrftoken", None)
    return fields


def parse_fields(submitted: Mapping[str, Any], origin: Origin) -> save_options.SaveOptions:
    if unknown := [key for key in submitted if key not in FIELDS]:
        message = _(
            "A save takes {fields}, not {name:q}. Filters and options go in the URL.",
            fields=FIELDS,
            name=unknown[0][:60],
        )
        raise AcpError("bad_body", message)
    fields = {
        "table": save_options.make_default_name(origin),
        "as": "table",
        "replace": 0,
        "loadings": 0,
    }
    fields.update({key: value for key, value in submitted.items() if value is not None})
    name, kind = fields["table"], fields["as"]
    if not (isinstance(name, str) and isinstance(kind, str)):
        raise AcpError("bad_body", _("“table” and “as” must be text."))
    replace, loadings = (parse_value(k, BOOLEAN, str(fields[k])) for k in ("replace", "loadings"))
    return save_options.SaveOptions(name.strip(), kind, replace, loadings)
