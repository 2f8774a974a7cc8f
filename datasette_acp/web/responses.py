"""Datasette's conventions for what we send: JSON, errors, CORS, caching and request bodies."""

import json
from typing import Any

from datasette import Response

from ..errors import AcpError
from ..messages import Translator, _
from . import compat
lazy from ..report.remedies import describe_remedies, list_remedies

JSON = "application/json; charset=utf-8"
MAX_BODY_BYTES = 8 * 2**20
RETRY_SECONDS = 5
# For pages with a form that writes, which another site must not frame.
NO_FRAMING_HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'",
    "X-Frame-Options": "DENY",
}


def serialize_json(document: Any) -> str:
    return json.dumps(document, allow_nan=False)


def make_json_response(document: Any, status: int = 200) -> Response:
    return Response(serialize_json(document), status=status, content_type=JSON)


def make_json_error(error: AcpError, translator: Translator) -> Response:
    text = translator.translate(error.message)
    document = {"error": text, "errors": [text], "status": error.status, "code": error.code}
    document |= describe_remedies(list_remedies(error.message, error.remedies), translator)
    return make_json_response({"ok": False, **document}, error.status)


def add_headers(datasette: Any, request: Any, response: Any, is_page: bool) -> None:
    headers, max_age = response.headers, datasette.setting("default_cache_ttl")
    cacheable = response.status == 200 and request.method != "POST" and max_age
    headers["Cache-Control"] = f"max-age={max_age}" if cacheable else "no-store"
    headers["Vary"] = "Accept-Language"
    # With no-referrer, a form would be sent with Origin: null, which Datasette 1.0 rejects.
    headers["Referrer-Policy"] = "same-origin"
    headers["X-Content-Type-Options"] = "nosniff"
    if response.status == 503:
        headers["Retry-After"] = str(RETRY_SECONDS)
    if not is_page:
        compat.add_cors_headers(datasette, request, headers)


def has_json_body(request: Any) -> bool:
    return request.headers.get("content-type", "").startswith("application/json")


async def read_body(request: Any) -> bytes:
    """Datasette 0.65 would read a body of any size."""
    body, has_more_body = bytearray(), True
    while has_more_body:
        message = await request.receive()
        body += message.get("body", b"")
        has_more_body = message.get("more_body", False)
        if len(body) > MAX_BODY_BYTES:
            text = _("Send {most} MB at most at a time.", most=MAX_BODY_BYTES // 2**20)
            raise AcpError("body_too_large", text)
    return bytes(body)


async def read_json_object(request: Any) -> dict[str, Any]:
    try:
        document = json.loads(await read_body(request) or b"{}")
    except ValueError, RecursionError:
        document = None
    if not isinstance(document, dict):
        raise AcpError("bad_body", _("The request's body must be a JSON object."))
    return document
