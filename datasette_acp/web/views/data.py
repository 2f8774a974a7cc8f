"""The views that programs call: JSON, CSV, SVG and SQL."""

import asyncio
import re
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any

from datasette import Response
from datasette.utils import tilde_encode

from ... import figures
from ...analysis import projection
from ...errors import AcpError
from ...execution import tasks
from ...messages import _
from ...options.values import COUNT, parse_value
from ...scan.spill import SpillFile
from .. import compat
from ..context import RequestContext
from ..engine import run_task
from ..responses import JSON, make_json_response, read_json_object
from ..urls import make_url_builder

STALLED_DOWNLOAD_SECONDS = 60


async def serve_summary(context: RequestContext) -> Response:
    task = tasks.SummaryTask(context.translator, context.db.name, context.name)
    return Response(await run_task(context, task), content_type=JSON)


async def serve_row(context: RequestContext, key: str) -> Response:
    return Response(await run_task(context, tasks.RowDocumentTask(key)), content_type=JSON)


async def serve_scores(context: RequestContext) -> Response:
    size, after = parse_page_size(context), parse_page_start(context.request)
    url = context.datasette.absolute_url(context.request, f"{context.base}/scores.json")
    task = tasks.ScorePageTask(size, after, url, tuple(context.pairs))
    return Response(await run_task(context, task), content_type=JSON)


async def serve_scores_csv(context: RequestContext) -> Download:
    return await serve_csv(context, tasks.CsvTask, "pca")


async def serve_csv(
    context: RequestContext, make_task: Callable[[int | None], tasks.CsvTask], suffix: str
) -> Download:
    if not context.datasette.setting(compat.ALLOW_STREAM_SETTING):
        raise AcpError(
            "csv_disabled",
            _("This site does not stream CSV (allow_csv_stream). Page through scores.json."),
        )
    max_bytes = context.datasette.setting(compat.MAX_STREAM_MB_SETTING) * 2**20 or None
    disposition = _make_disposition(context, "attachment", f"{suffix}.csv")
    return Download(await run_task(context, make_task(max_bytes)), disposition)


async def serve_figure(context: RequestContext, name: str) -> Response:
    origin = context.datasette.absolute_url(context.request, "/").rstrip("/")
    urls = make_url_builder(context, origin)  # absolute, so that links work in a downloaded file
    svg = await run_task(context, tasks.FigureTask(context.translator, urls, name))
    suffix = "_".join(["pca", *figures.describe_view(name, context.options)])
    headers = _make_disposition(context, "inline", f"{suffix}.svg")
    return Response(svg, headers=headers, content_type="image/svg+xml; charset=utf-8")


def _make_disposition(context: RequestContext, kind: str, suffix: str) -> dict[str, str]:
    name = f"{tilde_encode(context.name or 'query')}_{suffix}"
    return {"Content-Disposition": f'{kind}; filename="{name}"'}


async def serve_formula(context: RequestContext) -> Response:
    if context.hide_sql:
        raise AcpError("hidden_sql", _("This query's SQL is hidden. Download the scores."), 403)
    return Response.text(await run_task(context, tasks.FormulaTask()))


async def serve_projection(context: RequestContext) -> Response:
    rows: Any = (await read_json_object(context.request)).get("rows")
    projection.validate_new_rows(rows)
    scored = await run_task(context, tasks.ProjectionTask(rows))
    return make_json_response({"ok": True, "rows": scored})


def parse_page_size(context: RequestContext) -> int:
    max_size = context.datasette.max_returned_rows
    text = context.request.args.get("_size") or str(min(context.datasette.page_size, max_size))
    size = max_size if text == "max" else parse_value("_size", COUNT, text)
    if size > max_size:
        raise AcpError("bad_option", _("_size can be {most} at most.", most=max_size))
    return size


def parse_page_start(request: Any) -> int | None:
    token = request.args.get("_next")
    if token and not (re.fullmatch(r"-?[0-9]{1,19}", token) and -(2**63) <= int(token) < 2**63):
        raise AcpError("bad_option", _("_next must be the “next” value of the page before."))
    return int(token) if token else None


@dataclass
class Download:
    file: SpillFile
    headers: dict[str, str] = field(default_factory=dict)
    status: int = 200

    async def asgi_send(self, send: Any) -> None:
        content_headers = {
            "Content-Type": "text/csv; charset=utf-8",
            "Content-Length": self.file.size,
        }
        headers = [
            (name.lower().encode(), str(value).encode())
            for name, value in {**self.headers, **content_headers}.items()
        ]
        await send({"type": "http.response.start", "status": self.status, "headers": headers})
        # Ending early makes the server close the connection, short of Content-Length.
        with closing(self.file), suppress(TimeoutError):
            for chunk in self.file.iter_chunks():
                async with asyncio.timeout(STALLED_DOWNLOAD_SECONDS):
                    await send({"type": "http.response.body", "body": chunk, "more_body": True})
            await send({"type": "http.response.body", "body": b""})

    def set_cookie(self, *_arguments: Any, **_attributes: Any) -> None:
        """Datasette offers every response its pending messages; a download shows none."""
