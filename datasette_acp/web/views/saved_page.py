"""The pages about saved scores themselves: confirmations and errors. No numpy."""

from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from typing import Any

from datasette import Response

from ...messages import Message, _
from ...rendering import get_static_version, render_template
from ..actions import get_base_url
from ..arguments import choose_translator
from ..permissions.request_scope import get_request_scope
from ..responses import NO_FRAMING_HEADERS


@dataclass(frozen=True)
class Confirmation:
    prompt: Message
    losses: Sequence[Message]
    button: Message
    url: str
    csrftoken: str


async def render_saved_page(
    datasette: Any,
    request: Any,
    database: str,
    table: str,
    *,
    status: int = 200,
    error: Message | None = None,
    confirmation: Confirmation | None = None,
    link: tuple[Message, str] | None = None,
) -> Response:
    translator = choose_translator(request)
    title = translator.translate(_("Saved scores {name:q}", name=table))
    link_text, link_url = link or (_("Go back"), datasette.urls.table(database, table))
    content = render_template(
        "acp_saved_action.html",
        translator,
        title=title,
        error=error,
        confirmation=confirmation,
        link_text=link_text,
        link_url=link_url,
    )
    variables = {
        "acp_title": title,
        "acp_content": content,
        "acp_version": get_static_version(),
        "database": database,
        "table": None,
    }
    html = await datasette.render_template(
        "acp_page.html", context=variables, request=request, view_name="pca"
    )
    return Response.html(html, status=status, headers=dict(NO_FRAMING_HEADERS))


def explain_stale_copies(datasette: Any, request: Any) -> Awaitable[Response] | None:
    """The 403 page of scores that are denied only until their next refresh."""
    scope = get_request_scope()
    if scope is None or "." in scope.segments[-1] or not scope.is_in_database(datasette):
        return None
    database = datasette.get_database(route=scope.database_route).name
    if scope.table is None or (database, scope.table) not in scope.stale_tables:
        return None
    error = _(
        "These scores contain values that their source no longer shows, so they are hidden "
        "until they are refreshed."
    )
    link = _("Refresh"), f"{get_base_url(datasette, database, scope.table)}/refresh"
    return render_saved_page(
        datasette, request, database, scope.table, status=403, error=error, link=link
    )
