"""Routes each URL under BASE to its view, and turns an AcpError into a response."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from datasette import Response

from ..errors import AcpError
from ..figures import FIGURES
from ..messages import _
from ..report.pages import SECTIONS
from .arguments import choose_translator
from .context import resolve_request
from .jobs import StillRunning
from .priority import wait_for_other_requests
from .responses import add_headers, has_json_body, make_json_error
from .views import data, options_form, pages, save, saved_actions, scale_form, selection

READ = ("GET", "HEAD")
WRITE = ("POST",)


@dataclass(frozen=True)
class Route:
    pattern: str
    view: Callable[..., Awaitable[Any]]
    methods: tuple[str, ...] = READ
    is_page: bool = False
    resolve: Callable[[Any, Any], Awaitable[Any]] = resolve_request


def _make_saved_route(pattern: str, view: saved_actions.View, methods: tuple[str, ...]) -> Route:
    return Route(pattern, view, methods, is_page=True, resolve=saved_actions.resolve_saved_request)


ROUTES = [
    Route(r"", pages.serve_section, is_page=True),
    Route(rf"/({'|'.join(filter(None, SECTIONS))})", pages.serve_section, is_page=True),
    Route(r"/row/([^/]*)\.json", data.serve_row),
    Route(r"/row/([^/]*)", pages.serve_row, is_page=True),
    Route(r"/rows", selection.serve_redirect, is_page=True),
    Route(r"/selection", selection.serve_page, is_page=True),
    Route(r"/selection\.json", selection.serve_document),
    Route(r"/selection\.csv", selection.serve_csv),
    Route(r"/apply", options_form.redirect_to_report, is_page=True),
    Route(r"/scale", scale_form.redirect_to_scored_report, is_page=True),
    Route(r"\.json", data.serve_summary),
    Route(r"\.sql", data.serve_formula),
    Route(r"/scores\.json", data.serve_scores),
    Route(r"/scores\.csv", data.serve_scores_csv),
    Route(rf"/({'|'.join(FIGURES)})\.svg", data.serve_figure),
    Route(r"/project\.json", data.serve_projection, WRITE),
    Route(r"/save", save.serve_save, WRITE, is_page=True),
    _make_saved_route(r"/refresh", saved_actions.serve_refresh, WRITE + READ),
    _make_saved_route(r"/delete", saved_actions.serve_delete, WRITE + READ),
    _make_saved_route(r"/report", saved_actions.serve_report, READ),
]


async def handle_request(datasette: Any, request: Any) -> Any:
    await wait_for_other_requests(datasette)
    route, arguments = _find_route(request.url_vars["view"] or "")
    is_page = route.is_page and not has_json_body(request)
    if request.method == "OPTIONS":
        response = Response.text("ok", headers={"Allow": ", ".join([*route.methods, "OPTIONS"])})
    else:
        response = await _dispatch_request(datasette, request, route, arguments, is_page)
    add_headers(datasette, request, response, is_page and request.method != "OPTIONS")
    return response


async def _dispatch_request(
    datasette: Any, request: Any, route: Route, arguments: tuple[str, ...], is_page: bool
) -> Any:
    context = None
    try:
        context = await route.resolve(datasette, request)
        if request.method not in route.methods:
            message = _("This address takes {method} requests.", method=route.methods[0])
            raise AcpError("bad_method", message, 405)
        return await route.view(context, *arguments)
    except StillRunning as running:
        assert context is not None
        return await pages.serve_progress(context, running)
    except AcpError as error:
        if is_page:
            can_fit = route.resolve is resolve_request and request.method in READ
            return await pages.serve_error(datasette, request, context, error, can_fit)
        return make_json_error(error, context.translator if context else choose_translator(request))


def _find_route(path: str) -> tuple[Route, tuple[str, ...]]:
    for route in ROUTES:
        if match := re.fullmatch(route.pattern, path):
            return route, match.groups()
    return Route(path, _raise_not_found, READ + WRITE, is_page="." not in path), ()


async def _raise_not_found(_context: Any) -> None:
    raise AcpError("not_found", _("The analysis has no such page."), 404)
