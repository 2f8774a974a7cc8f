"""The view that saves scores, and the steps that a refresh shares with it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from datasette import Response
from datasette.utils import sqlite3

from ...errors import AcpError
from ...execution.tasks import SaveTask
from ...messages import Message, _, ngettext
from ...persistence import store
from ...persistence.plan import SavePlan
from ...persistence.record import Axes, Origin
from ...persistence.save_options import SaveOptions, require_impersonal
from ...rendering import render_template
from ...sqlite.errors import translate_error
from .. import compat
from ..context import RequestContext, execute_read
from ..engine import run_task
from ..permissions import access
from ..permissions.policy_check import record_current_access
from ..repeated_writes import write_once
from ..responses import has_json_body, make_json_response
from ..urls import make_url_builder
from . import pages, save_form


async def serve_save(context: RequestContext) -> Response:
    origin = save_form.get_origin(context)
    await require_writer(context, origin)
    fields = await save_form.read_fields(context.request)

    async def write_scores() -> store.SaveResult:
        plan = await prepare_plan(context, save_form.parse_fields(fields, origin))
        return await execute_write(context, store.write_plan, plan)

    try:
        result = await write_once(context.datasette, context.request, fields, write_scores)
    except AcpError as error:
        if has_json_body(context.request):
            raise
        body = render_template(
            "acp_save_error.html",
            context.translator,
            message=error.message,
            back=make_url_builder(context).build_url(),
            form=await save_form.render_panel(context, fields),
        )
        return await pages.render_page(context, body, status=error.status)
    message = ngettext(
        "Saved the scores of {count} row as {name:q}.",
        "Saved the scores of {count} rows as {name:q}.",
        result.row_count,
        name=result.name,
    )
    return await make_saved_response(context, result, message, 201)


async def require_writer(context: RequestContext, origin: Origin) -> None:
    await access.require_save(context.datasette, context.request.actor, context.db, origin)
    if compat.is_unchecked_cross_site(context.request):
        raise AcpError("forbidden", _("Another site cannot save here for you."), 403)


async def require_all_visible(context: RequestContext, parts: store.Parts) -> None:
    datasette, actor = context.datasette, context.request.actor
    for item in parts.values():
        await access.require_table(datasette, actor, context.db.name, item.name)


async def prepare_plan(
    context: RequestContext, target: SaveOptions, axes: Axes | None = None
) -> SavePlan:
    """Validate `target`, then compute what to write. `axes` sets the sign of each axis."""
    datasette, actor, db = context.datasette, context.request.actor, context.db
    origin = save_form.get_origin(context)
    require_impersonal(context.source)
    if target.kind == "view" and context.hide_sql:
        raise AcpError("hidden_sql", _("This query's SQL is hidden: save a table instead."), 403)
    for name in target.names:
        # A table and a stored query of one name would share a URL.
        if await compat.get_stored_query(datasette, actor, db.name, name):
            raise store.make_name_taken_error(name)
    # Before check_target(), whose errors name the existing table's columns.
    if existing := await execute_read(db, store.find_saved, target.name):
        await require_all_visible(context, existing.parts)
    await execute_read(db, store.check_target, origin, target)
    plan = await run_task(context, SaveTask(origin, target, axes))
    requirements = [
        await record_current_access(datasette, actor, db, requirement)
        for requirement in plan.requirements
    ]
    details = {**plan.details, "filter_descriptions": list(map(str, context.descriptions))}
    return replace(plan, requirements=tuple(requirements), details=details)


async def execute_write(
    context: RequestContext, write: Callable[..., store.SaveResult], *arguments: Any
) -> store.SaveResult:
    request, db = context.request, context.db
    try:
        result = await compat.execute_write(
            db, lambda connection: write(connection, *arguments), request
        )
    except sqlite3.Error as error:  # the connection itself could not be opened
        raise translate_error(error) from error
    await compat.emit_write_events(context.datasette, request.actor, db.name, result)
    return result


async def make_saved_response(
    context: RequestContext, result: store.SaveResult, message: Message, status: int
) -> Response:
    datasette, request, database = context.datasette, context.request, context.db.name
    url = datasette.urls.table(database, result.name)
    if has_json_body(request):
        url = datasette.absolute_url(request, url)
        document = {"ok": True, "table": result.name, "rows": result.row_count, "url": url}
        return make_json_response(document, status)
    # Where tables are denied by default, not even the saver can view a new one.
    is_visible = await compat.can_view_table(datasette, request.actor, database, result.name)
    add_message(context, message, datasette.INFO)
    return Response.redirect(url if is_visible else make_url_builder(context).build_url())


def add_message(context: RequestContext, message: Message, level: int) -> None:
    context.datasette.add_message(context.request, context.translator.translate(message), level)
