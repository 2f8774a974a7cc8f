"""The current request, for permission hooks, to which Datasette passes none."""

import contextvars
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote_plus

from datasette.utils import tilde_decode

from ...sqlite.syntax import fold_identifier_case


@dataclass
class RequestScope:
    segments: list[str]  # of the path, still tilde-encoded, without base_url
    url_text: str  # the decoded and case-folded path and query string
    # By database and actor: one page may repeat a check for each table that it lists.
    decisions: dict[tuple[str, str], dict[Any, bool]] = field(default_factory=dict)
    # Tables that were denied only because they have values that their source no longer has.
    stale_tables: set[tuple[str, str]] = field(default_factory=set)
    received_at: float = field(default_factory=time.monotonic)
    is_finished: bool = False  # a task that it started may outlive it, and must not reuse this

    @property
    def database_route(self) -> str:
        return self._get_name(0)

    @property
    def table(self) -> str | None:
        """The table whose page, row page or PCA is requested."""
        is_table_path = len(self.segments) > 1 and "-" not in self.segments[:2]
        return self._get_name(1) if is_table_path else None

    @property
    def is_pca(self) -> bool:
        return self.segments[2:3] == ["-"] and self._get_name(3) == "pca"

    @property
    def pca_view(self) -> str | None:
        """The rest of the path after /db/table/-/pca/, such as `refresh`."""
        return "/".join(self.segments[4:]) if self.is_pca else None

    def is_listing(self, datasette: Any) -> bool:
        """The index or a database's page, which name tables and show none of their rows."""
        return len(self.segments) == 1 and (
            not self.database_route or self.is_in_database(datasette)
        )

    def is_in_database(self, datasette: Any) -> bool:
        return any(db.route == self.database_route for db in datasette.databases.values())

    def contains_name(self, name: str) -> bool:
        return fold_identifier_case(name) in self.url_text

    def _get_name(self, index: int) -> str:
        segment = self.segments[index] if index < len(self.segments) else ""
        return tilde_decode(segment.partition(".")[0])


_current_scope: contextvars.ContextVar[RequestScope] = contextvars.ContextVar("acp_request_scope")


def get_request_scope() -> RequestScope | None:
    scope = _current_scope.get(None)
    return None if scope is None or scope.is_finished else scope


def wrap_with_request_scope(datasette: Any, app: Any) -> Callable[[Any, Any, Any], Awaitable[None]]:
    async def wrapped_app(scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        path = scope["path"].removeprefix(datasette.setting("base_url")).removeprefix("/")
        query = unquote_plus(scope.get("query_string", b"").decode("latin-1"))
        text = fold_identifier_case(f"{tilde_decode(path)} {query} {tilde_decode(query)}")
        token = _current_scope.set(request_scope := RequestScope(path.split("/"), text))
        try:
            await app(scope, receive, send)
        finally:
            request_scope.is_finished = True
            _current_scope.reset(token)

    return wrapped_app
