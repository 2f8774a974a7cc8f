"""Submitting the options form, and filling it in again after an error.

A URL with conflicting options is an error. The form resolves the conflicts that an edit causes in
the fields that were not edited, then redirects to the shortest URL of the result.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl

from datasette import Response

from ...analysis.result import get_axis_numbers, is_plane_rotated
from ...errors import AcpError
from ...execution.form_tasks import AxisCountTask, FormTask
from ...messages import _
from ...options import Options
from ...options.arguments import parse_options, to_query_pairs
from ...report.form import (
    PLANE_KEYS,
    RESHAPING_KEYS,
    Form,
    compute_form_checksum,
    list_offered_pivot,
)
from ..arguments import extract_options
from ..context import RequestContext
from ..engine import run_task
from ..jobs import PROGRESS_TIMEOUT_SECONDS, StillRunning
from ..urls import make_url_builder

# These change which columns exist, or which ones the rules select.
DEFAULT_FORM_KEYS = {*RESHAPING_KEYS, "_disable"}


async def redirect_to_report(context: RequestContext) -> Response:
    checksum, _separator, query = context.request.args.get("_draw", "").partition("?")
    if checksum == compute_form_checksum(context.options):
        return Response.redirect(_build_plane_url(context, query))
    options = _resolve_selection(context.options, context.request.args.get("_selection"))
    options = await _clamp_axes(context, _drop_unavailable_views(options, context.columns))
    urls = make_url_builder(context)
    pairs = to_query_pairs(options, parse_options(context.settings.defaults))
    return Response.redirect(replace(urls, pairs=(*urls.filters, *pairs)).build_url())


def _build_plane_url(context: RequestContext, query: str) -> str:
    """For an unedited form: the page's own `query`, with the submitted axes and colours."""
    urls = make_url_builder(context)
    changes = {key[1:]: value for key, value in urls.pairs if key in PLANE_KEYS}
    return replace(urls, pairs=tuple(parse_qsl(query, keep_blank_values=True))).build_url(**changes)


def _resolve_selection(options: Options, previous_kind: str | None) -> Options:
    """Of checked columns and a vector, keep the one that the form did not show before."""
    has_columns = bool(options.column or options.categorical)
    if previous_kind and not (has_columns or options.vector):
        raise AcpError("bad_option", _("No column is ticked. Tick at least two."))
    if not (has_columns and options.vector):
        return options
    if previous_kind == "vector":
        return replace(options, vector=None)
    kept_options: dict[str, Any] = {
        name: tuple(column for column in getattr(options, name) if column in options.sup_column)
        for name in ("log", "log1p")
    }
    return replace(options, column=(), categorical=(), **kept_options)


def _drop_unavailable_views(options: Options, columns: list[str]) -> Options:
    known_columns = {*columns, *options.column, *options.categorical, *options.sup_column}
    is_column = options.color in known_columns or options.color in (options.group or ())
    if options.color == "cluster" and not (options.clusters or is_column):
        options = replace(options, color=None)
    if not options.rotate:
        x, y = get_axis_numbers(options)
        options = replace(options, x=x, y=y)
    return options


async def _clamp_axes(context: RequestContext, options: Options) -> Options:
    """The nearest plane that the fit has. Reversals of axes that it lacks are dropped."""
    x, y = get_axis_numbers(options)
    if {x, y} == {1, 2} and set(options.flip) <= {1}:
        return options
    fit_context = context.with_options(replace(options.drop_display_options(), flip=()))
    rank, components = await run_task(fit_context, AxisCountTask(), PROGRESS_TIMEOUT_SECONDS)
    is_rotated = is_plane_rotated(options)
    high = max(min(max(x, y), components if is_rotated else rank), 2)
    low = min(x, y, high - 1)
    axes = (low, high) if x <= y else (high, low)
    changes: dict[str, Any] = {
        name: f"rc{axis}" if is_rotated else axis for name, axis in zip("xy", axes, strict=True)
    }
    return replace(options, flip=tuple(axis for axis in options.flip if axis <= rank), **changes)


async def build_error_form(context: RequestContext, error: AcpError, can_fit: bool) -> Form:
    """The failed request's options, over the column roles of the default analysis."""
    requested_keys = {key for key, _value in context.pairs}
    defaults = to_query_pairs(parse_options(context.settings.defaults))
    pairs = [*(pair for pair in defaults if pair[0] not in requested_keys), *context.pairs]
    form = Form.from_columns(context.columns, dict(error.excluded_columns))
    options = extract_options(context.pairs)
    # With no other option, it is the default analysis that failed.
    if can_fit and error.status == 400 and not form.reasons and options.keys() - DEFAULT_FORM_KEYS:
        with suppress(AcpError, StillRunning):
            kept_options = {
                key: values for key, values in options.items() if key in DEFAULT_FORM_KEYS
            }
            fit_context = context.with_options(
                parse_options(kept_options, context.settings.defaults)
            )
            form = await run_task(fit_context, FormTask(), PROGRESS_TIMEOUT_SECONDS)
    is_submitted = "_selection" in context.request.args
    return form.apply_request([*list_offered_pivot(error.remedies), *pairs], is_submitted)
