"""Datasette's own pages go first on the event loop: a PCA request lets them finish, briefly."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any

from .state import get_state

# An older request is a slow one, such as a download, and is not waited for.
MAX_REQUEST_AGE_SECONDS = 0.05


class _OtherRequests:
    def __init__(self, _datasette: Any) -> None:
        self.deadlines: dict[asyncio.Future[None], float] = {}


def wrap_with_tracking(datasette: Any, app: Any) -> Callable[[Any, Any, Any], Awaitable[None]]:
    deadlines = get_state(datasette).get_component(_OtherRequests).deadlines

    async def wrapped_app(scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "http" or "/-/pca" in scope["path"]:
            return await app(scope, receive, send)
        finished = asyncio.get_running_loop().create_future()
        deadlines[finished] = time.monotonic() + MAX_REQUEST_AGE_SECONDS
        try:
            await app(scope, receive, send)
        finally:
            del deadlines[finished]
            finished.set_result(None)

    return wrapped_app


async def wait_for_other_requests(datasette: Any) -> None:
    """Requests that arrive meanwhile are not waited for, so the delay is bounded."""
    deadlines, now = get_state(datasette).get_component(_OtherRequests).deadlines, time.monotonic()
    if recent := [finished for finished, deadline in deadlines.items() if deadline > now]:
        await asyncio.wait(recent, timeout=max(deadlines.values()) - now)
