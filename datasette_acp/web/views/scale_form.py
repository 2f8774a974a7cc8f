"""Turning the form that orders a battery's answers into _ordinal options."""

from datasette import Response

from ...errors import AcpError
from ...messages import _
from ...options.values import format_ordinal, parse_ordinal
from ..context import RequestContext
from ..urls import make_url_builder

# Options that would give a scored column another role.
OTHER_ROLES = ("group", "exclude", "categorical")


async def redirect_to_scored_report(context: RequestContext) -> Response:
    args = context.request.args
    columns, scores = args.getlist("_answer_column"), args.getlist("_answer_score")
    labels = {
        int(score): label
        for label, score in zip(args.getlist("_answer"), scores, strict=False)
        if score.isdecimal() and len(score) < 5
    }
    if not columns or not 2 <= len(labels) == len(list(filter(None, scores))):
        message = _(
            "Tick at least one column, and give at least two answers a score each, all different."
        )
        raise AcpError("bad_option", message)
    levels = [labels[score] for score in sorted(labels)]
    changes = {
        role: [name for name in args.getlist(f"_{role}") if name not in columns]
        for role in OTHER_ROLES
    }
    changes["ordinal"] = [
        *(text for text in context.options.ordinal if parse_ordinal(text)[0] not in columns),
        *(format_ordinal(name, levels) for name in columns),
    ]
    if requested_columns := context.options.column:
        added_columns = [name for name in columns if name not in context.options.sup_column]
        changes["column"] = list(dict.fromkeys([*requested_columns, *added_columns]))
    return Response.redirect(make_url_builder(context).build_url("", **changes))
