"""Keeping progress pages and errors out of HTTP caches, whatever other plugins do."""

from typing import Any


def wrap_with_no_store(app: Any) -> Any:
    """datasette-hashed-urls, for one, marks every response of a database cacheable for a year."""

    async def wrapped_app(scope: Any, receive: Any, send: Any) -> None:
        async def send_with_no_store(event: Any) -> None:
            if event["type"] == "http.response.start" and event["status"] != 200:
                headers = [_set_no_store(*header) for header in event["headers"]]
                event = {**event, "headers": headers}
            await send(event)

        is_ours = scope["type"] == "http" and "/-/pca" in scope["path"]
        await app(scope, receive, send_with_no_store if is_ours else send)

    return wrapped_app


def _set_no_store(name: bytes, value: bytes) -> tuple[bytes, bytes]:
    is_cacheable = name.lower() == b"cache-control" and b"no-store" not in value
    return name, b"no-store" if is_cacheable else value
