"""The rows in a box of the map, as a page, JSON, CSV or Datasette's own table."""

from functools import partial

from datasette import Response

from ...analysis.statistics.selection import Box
from ...errors import AcpError
from ...execution import selection_tasks
from ...messages import _
from ...options.values import parse_box
from ..context import RequestContext
from ..engine import run_task
from ..responses import JSON
from ..urls import make_url_builder
from . import data, pages


async def serve_page(context: RequestContext) -> Response:
    size, after = data.parse_page_size(context), data.parse_page_start(context.request)
    body = await pages.run_page_task(
        context, selection_tasks.SelectionPageTask, _parse_box(context), size, after
    )
    return await pages.render_page(context, body)


async def serve_redirect(context: RequestContext) -> Response:
    task = selection_tasks.BoxRedirectTask(make_url_builder(context), _parse_box(context))
    return Response.redirect(await run_task(context, task))


async def serve_document(context: RequestContext) -> Response:
    request, box = context.request, _parse_box(context)
    task = selection_tasks.SelectionDocumentTask(
        size=data.parse_page_size(context),
        after=data.parse_page_start(request),
        url=context.datasette.absolute_url(request, f"{context.base}/selection.json"),
        pairs=(*context.pairs, ("_box", request.args["_box"])),
        box=box,
    )
    return Response(await run_task(context, task), content_type=JSON)


async def serve_csv(context: RequestContext) -> data.Download:
    make_task = partial(selection_tasks.SelectionCsvTask, box=_parse_box(context))
    return await data.serve_csv(context, make_task, "selection")


def _parse_box(context: RequestContext) -> Box:
    try:
        return Box(*parse_box(context.request.args.get("_box") or ""))
    except ValueError:
        raise AcpError("bad_option", _("_box must be four numbers: x0,y0,x1,y1.")) from None
