"""A double-click sends a write twice. The second request gets the result of the first."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any
from weakref import WeakValueDictionary

from cachetools import LRUCache

from ..errors import AcpError
from ..persistence.store import SaveResult
from .permissions.request_scope import get_request_scope
from .responses import has_json_body
from .state import get_state

# A form can be submitted again until the next page has loaded. JSON requests must overlap.
FORM_REPEAT_SECONDS = 3.0
MAX_RESULTS = 32
# How a save and a delete fail once they have already succeeded.
REPEAT_ERROR_CODES = ("name_taken", "not_found")


class _RecentWrites:
    def __init__(self, _datasette: Any) -> None:
        self.locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self.results: LRUCache[str, tuple[float, SaveResult]] = LRUCache(MAX_RESULTS)


async def write_once(
    datasette: Any,
    request: Any,
    fields: Mapping[str, Any],
    write: Callable[[], Awaitable[SaveResult]],
) -> SaveResult:
    recent = get_state(datasette).get_component(_RecentWrites)
    key = json.dumps([request.actor, request.path, request.query_string, fields], default=repr)
    # The first request may finish while this one is still in its permission checks.
    scope = get_request_scope()
    assert scope is not None
    cutoff = scope.received_at - (0 if has_json_body(request) else FORM_REPEAT_SECONDS)
    async with recent.locks.setdefault(key, asyncio.Lock()):
        try:
            result = await write()
        except AcpError as error:
            if error.code in REPEAT_ERROR_CODES and key in recent.results:
                finished_at, result = recent.results[key]
                if finished_at > cutoff:
                    return result
            raise
        recent.results[key] = time.monotonic(), result
        return result
