"""The views that people read, set in Datasette's frame."""

from collections.abc import Callable
from typing import Any

from datasette import Response
from markupsafe import Markup

from ...errors import AcpError
from ...execution import tasks
from ...messages import LANGUAGES, Translator, _
from ...rendering import get_static_version, render_template
from ...report import pages
from ...report.form import Form
from ...report.methods import format_report_title
from .. import compat
from ..arguments import choose_translator
from ..context import RequestContext
from ..engine import run_task
from ..jobs import PROGRESS_TIMEOUT_SECONDS, StillRunning
from ..responses import NO_FRAMING_HEADERS
from ..urls import make_url_builder
from . import options_form, save_form

BODY_SLOT = Markup("<!--body-->")


async def serve_section(context: RequestContext, path: str = "") -> Response:
    return await render_page(context, await run_page_task(context, tasks.SectionTask, path), path)


async def serve_row(context: RequestContext, key: str) -> Response:
    return await render_page(context, await run_page_task(context, tasks.RowPageTask, key))


def _get_current_url(context: RequestContext, **changes: Any) -> str:
    """Unlike other links, it keeps the keys that only this page reads."""
    request = context.request
    page_arguments = {
        name: request.args.get(f"_{name}") for name in ("box", "size", "next", "selection")
    }
    return make_url_builder(context).build_url(
        request.url_vars["view"] or "", **page_arguments, **changes
    )


async def serve_progress(context: RequestContext, running: StillRunning) -> Response:
    refresh_url = _get_current_url(context, job=running.ticket)
    body = render_template(
        "acp_progress.html", context.translator, progress=running.progress, refresh_url=refresh_url
    )
    response = await render_page(context, body, status=202)
    # The next request waits in its turn, so the answer shows as soon as it is ready.
    response.headers["Refresh"] = f"0; url={refresh_url}"
    return response


async def serve_error(
    datasette: Any, request: Any, context: RequestContext | None, error: AcpError, can_fit: bool
) -> Response:
    if context is None:
        translator = choose_translator(request)
        body = pages.render_error(error, translator, None, Form())
        return await _render_frame(
            datasette, request, translator, error.status, body=body, target=None
        )
    form = await options_form.build_error_form(context, error, can_fit)
    body = pages.render_error(error, context.translator, make_url_builder(context), form)
    return await render_page(context, body, status=error.status)


async def run_page_task(
    context: RequestContext, make_task: Callable[..., tasks.Task[str]], *arguments: Any
) -> str:
    can_run_sql = await compat.can_execute_sql(
        context.datasette, context.request.actor, context.db.name
    )
    urls = make_url_builder(context, can_run_sql=can_run_sql)
    task = make_task(context.translator, urls, *arguments)
    return await run_task(context, task, timeout=PROGRESS_TIMEOUT_SECONDS)


async def render_page(
    context: RequestContext, body: str, path: str | None = None, status: int = 200
) -> Response:
    """`path` names the section shown, if one is."""
    urls, page = make_url_builder(context), pages.PageBody.wrap(body)
    return await _render_frame(
        context.datasette,
        context.request,
        context.translator,
        status,
        method=page.method,
        body=body,
        target=context,
        urls=urls,
        language_urls={code: _get_current_url(context, lang=code) for code in LANGUAGES},
        save_panel=await save_form.render_panel(
            context, is_embedding=page.is_embedding and path == "", has_ranks=path == "ranking"
        )
        if path in ("", "ranking")
        else None,
    )


async def _render_frame(
    datasette: Any,
    request: Any,
    translator: Translator,
    status: int,
    body: str,
    method: str = "pca",
    **parts: Any,
) -> Response:
    target = parts["target"]
    name = target and (target.title or target.name or translator.translate(_("SQL query")))
    title = translator.translate(format_report_title(method, name) if target else _("PCA"))
    # The body is already rendered: scanning it again would hold up the event loop.
    frame = render_template("acp_frame.html", translator, title=title, body=BODY_SLOT, **parts)
    variables = {
        "acp_title": title,
        "acp_content": frame.replace(BODY_SLOT, Markup(body), 1),
        "acp_version": get_static_version(),
        "database": target and target.db.name,
        "table": target and target.source.table,
    }
    html = await datasette.render_template(
        "acp_page.html", variables, request=request, view_name="pca"
    )
    return Response.html(html, status=status, headers=dict(NO_FRAMING_HEADERS))
