"""JSON objects in text cells, such as the `metadata` that `llm` stores beside an embedding."""

import json
from contextlib import suppress


def format_json_object(text: str) -> str:
    """`{"topic": "baking"}` as `topic = baking`. Any other text is returned unchanged."""
    if text.startswith('{"'):
        with suppress(ValueError, RecursionError):
            pairs = (f"{key} = {_format_value(value)}" for key, value in json.loads(text).items())
            # An escape in the JSON may decode to a lone surrogate.
            return ", ".join(pairs).encode(errors="replace").decode()
    return text


def _format_value(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
