"""The views whose URL names saved scores: refresh, delete, and the redirect to their report."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from functools import wraps
from typing import Any
from urllib.parse import urlencode

from datasette import Request, Response
from datasette.utils import tilde_decode, tilde_encode

from ...errors import AcpError
from ...messages import Message, _, ngettext
from ...options.values import BOOLEAN, parse_value
from ...persistence import store
from ...persistence.dependents import list_attached_objects
from ...persistence.markers import SCORES
from ...persistence.record import RowValues, read_axes
from ...persistence.save_options import SaveOptions
from ...persistence.supplementary_rows import find_supplementary_keys, read_row_values
from ...progress import Progress, TimeLimit
from ...sources.dataset import Dataset
from ...sources.source import Source
from ...sqlite.errors import make_no_table_error
from ...sqlite.schema import is_name_taken
from .. import compat
from ..actions import get_base_url
from ..arguments import Pairs
from ..connections import open_database
from ..context import RequestContext, execute_read, get_database, resolve_request
from ..permissions import access
from ..repeated_writes import write_once
from ..responses import has_json_body, make_json_response
from . import save, save_form
from .saved_banner import build_report_pairs
from .saved_page import Confirmation, render_saved_page

type View = Callable[[RequestContext], Awaitable[Response]]


async def resolve_saved_request(datasette: Any, request: Any) -> RequestContext:
    """Unlike resolve_request(), this accepts a table that has just been deleted."""
    db = get_database(datasette, request)
    if request.url_vars["table"] is None:
        return await resolve_request(datasette, request)
    name = tilde_decode(request.url_vars["table"])
    await access.require_table(datasette, request.actor, db.name, name)
    return RequestContext(datasette, request, db, name, Source(table=name))


def _render_errors(view: View) -> View:
    @wraps(view)
    async def handle_request(context: RequestContext) -> Response:
        try:
            return await view(context)
        except AcpError as error:
            if has_json_body(context.request):
                raise
            return await _render_page(context, status=error.status, error=error.message)

    return handle_request


@_render_errors
async def serve_report(context: RequestContext) -> Response:
    saved = await _require_saved(context)
    source, _rows = await _resolve_source(context, saved)
    return Response.redirect(f"{source.base}?{source.request.query_string}")


@_render_errors
async def serve_refresh(context: RequestContext) -> Response:
    saved = await _require_saved(context)
    await save.require_writer(context, saved.origin)
    if SCORES not in saved.parts:
        raise store.make_not_saved_error(saved.record.name)
    await save.require_all_visible(context, saved.parts)
    scores = saved.parts[SCORES]
    is_post = context.request.method == "POST"
    is_confirmed = is_post and _is_confirmed(await save_form.read_fields(context.request))
    if not is_post:
        return await _confirm_refresh(context, await _list_edited_tables(context, saved), 200)
    # The recorded axes set the signs, unless _orient does: _flip is then relative to that column.
    overrides = [] if saved.record.get_option_values("_orient") else [("_flip", "")]
    source, rows = await _resolve_source(context, saved, *overrides)
    target = SaveOptions(scores.name, saved.kind, replace=True)
    await execute_read(context.db, store.check_target, saved.origin, target)
    if not is_confirmed and (edited := await _list_edited_tables(context, saved)):
        return await _confirm_refresh(context, edited, 409)
    axes = await execute_read(context.db, read_axes, saved.record.id)
    decisions = json.dumps(saved.record.details.get("decisions"))
    source = replace(source, source=replace(source.source, decisions=decisions))
    plan = await save.prepare_plan(source, target, axes)
    fitted_rows = plan.details["supplementary_rows"]
    _require_same_rows(fitted_rows, rows)
    result = await save.execute_write(context, store.write_plan, plan)
    message = ngettext(
        "Refreshed the scores of {count} row.",
        "Refreshed the scores of {count} rows.",
        result.row_count,
    )
    response = await save.make_saved_response(context, result, message, 200)
    missing_count = len(saved.record.get_option_values("_sup_row")) - len(fitted_rows)
    if missing_count > 0 and not has_json_body(context.request):
        warning = ngettext(
            "{count} supplementary row was deleted or edited, and is no longer set aside.",
            "{count} supplementary rows were deleted or edited, and are no longer set aside.",
            missing_count,
        )
        save.add_message(context, warning, context.datasette.WARNING)
    return response


@_render_errors
async def serve_delete(context: RequestContext) -> Response:
    datasette, request = context.datasette, context.request

    async def require_deletable() -> store.SavedAnalysis:
        saved = await _require_saved(context)
        await save.require_writer(context, saved.origin)
        await save.require_all_visible(context, saved.parts)
        return saved

    async def delete_scores() -> store.SaveResult:
        await require_deletable()
        return await save.execute_write(
            context, store.delete_saved, context.name, _is_confirmed(fields)
        )

    if request.method != "POST":
        return await _confirm_delete(context, await require_deletable(), 200)
    fields = await save_form.read_fields(request)
    try:
        result = await write_once(datasette, request, fields, delete_scores)
    except AcpError as error:
        if error.code != "columns_changed" or has_json_body(request):
            raise
        return await _confirm_delete(context, await require_deletable(), error.status)
    names = [item.name for item in result.dropped]
    if has_json_body(request):
        return make_json_response({"ok": True, "deleted": names})
    save.add_message(context, _("Deleted {names:q}.", names=names), datasette.INFO)
    return Response.redirect(datasette.urls.database(context.db.name))


async def _require_saved(context: RequestContext) -> store.SavedAnalysis:
    if context.name and not await execute_read(context.db, is_name_taken, context.name):
        raise make_no_table_error()
    return await execute_read(context.db, store.require_saved, context.name or "")


def _is_confirmed(fields: Mapping[str, Any]) -> bool:
    return parse_value("confirm", BOOLEAN, str(fields.get("confirm") or 0))


async def _resolve_source(
    context: RequestContext, saved: store.SavedAnalysis, *overrides: tuple[str, str]
) -> tuple[RequestContext, list[RowValues]]:
    """The recorded report as this actor's request, and the cells of its supplementary rows."""
    pairs = _override_pairs(build_report_pairs(context.datasette, context.db, saved), overrides)
    source = await _resolve_pairs(context, saved, pairs)
    # A reshaped row's key is its index values, which need no lookup and name no row of the source.
    if saved.record.is_reshaped or not saved.record.get_option_values("_sup_row"):
        return source, []

    def find_rows() -> tuple[list[str], list[RowValues]]:
        database = open_database(context.datasette, context.db)
        with Progress(TimeLimit(source.settings.time_limit_ms)).track_job():
            dataset = Dataset(database, source.source, source.settings.max_cells)
            keys = find_supplementary_keys(dataset, saved)
            return keys, read_row_values(dataset, keys, dataset.schema.columns)

    keys, rows = await asyncio.to_thread(find_rows)
    pairs = _override_pairs(pairs, [("_sup_row", key) for key in keys or [""]])
    return await _resolve_pairs(context, saved, pairs), rows


def _override_pairs(pairs: Pairs, overrides: Sequence[tuple[str, str]]) -> Pairs:
    keys = dict(overrides)
    return [*(pair for pair in pairs if pair[0] not in keys), *overrides]


async def _resolve_pairs(
    context: RequestContext, saved: store.SavedAnalysis, pairs: Pairs
) -> RequestContext:
    request, name = context.request, saved.origin.url_name
    scope = {
        **request.scope,
        "query_string": urlencode(pairs).encode(),
        "url_route": {"kwargs": {**request.url_vars, "table": name and tilde_encode(name)}},
    }
    try:
        return await resolve_request(context.datasette, Request(scope, request.receive))
    except AcpError as error:
        if error.code != "not_found":
            raise
        message = _(
            "These scores were saved from {name:q}, which no longer exists. Restore it to "
            "refresh them.",
            name=name,
        )
        raise AcpError("not_found", message, 404) from error


def _require_same_rows(fitted: Sequence[RowValues], expected: Sequence[RowValues]) -> None:
    """A write between the lookup and the fit may have moved other rows to those positions."""
    if not all(row.items() <= other.items() for row, other in zip(fitted, expected, strict=False)):
        message = _("The source changed during the refresh. Try again.")
        raise AcpError("busy_database", message, 503)


async def _list_edited_tables(context: RequestContext, saved: store.SavedAnalysis) -> list[str]:
    return await execute_read(context.db, store.list_edited_tables, saved)


async def _confirm_refresh(context: RequestContext, edited: list[str], status: int) -> Response:
    if edited and has_json_body(context.request):
        message = _(
            "Rows of {names:q} were edited after the save, and a refresh discards the edits. "
            "Set confirm to refresh anyway.",
            names=edited,
        )
        raise AcpError("rows_edited", message, 409)
    prompt = (
        _("A refresh fits the axes again on today's rows. It discards:")
        if edited
        else _("Refreshing fits the axes again on today's rows.")
    )
    losses = [_("the edits made to the rows of {name:q}", name=name) for name in edited]
    return await _render_confirmation(context, "refresh", prompt, losses, _("Refresh"), status)


async def _confirm_delete(
    context: RequestContext, saved: store.SavedAnalysis, status: int
) -> Response:
    parts = saved.deleted_parts
    losses = [
        _("the scores, {name:q}", name=item.name)
        if role == SCORES
        else _("the loadings, {name:q}", name=item.name)
        for role, item in parts.items()
    ]
    changes = await execute_read(context.db, store.list_changed_columns, saved.record, parts)
    losses += [
        _("your changes to the columns of {name:q}: {columns:q}", name=name, columns=columns)
        for name, columns in changes.items()
    ]
    names = [item.name for item in parts.values()]
    if attached := await execute_read(context.db, list_attached_objects, names):
        losses.append(_("your indexes and triggers: {names:q}", names=attached))
    prompt = _("This permanently deletes the following. The source is not affected.")
    return await _render_confirmation(context, "delete", prompt, losses, _("Delete"), status)


async def _render_confirmation(
    context: RequestContext,
    action: str,
    prompt: Message,
    losses: Sequence[Message],
    button: Message,
    status: int,
) -> Response:
    url = f"{get_base_url(context.datasette, context.db.name, context.name)}/{action}"
    token = compat.get_csrf_token(context.request)
    confirmation = Confirmation(prompt, losses, button, url, token)
    return await _render_page(context, status=status, confirmation=confirmation)


async def _render_page(context: RequestContext, **arguments: Any) -> Response:
    return await render_saved_page(
        context.datasette, context.request, context.db.name, context.name or "", **arguments
    )
