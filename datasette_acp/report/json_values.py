"""Values that strict JSON can hold."""

import json
import math
from base64 import b64encode
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..analysis.result import RowName
from ..analysis.scores import to_nullable_list

type Document = dict[str, Any]


def to_json_value(value: Any) -> Any:
    """Arrays become lists, what is not finite becomes None, and BLOBs take Datasette's form."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, np.ndarray):
        # Wide data has thousands of short vectors, for which numpy's call overhead dominates.
        if value.ndim == 1 and math.isfinite(sum(items := value.tolist())):
            return items
        return to_nullable_list(value)
    if isinstance(value, dict):
        return {key: to_json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json_value(item) for item in value]
    if isinstance(value, bytes):
        return {"$base64": True, "encoded": b64encode(value).decode()}
    return value.item() if isinstance(value, np.generic) else value


def make_records(**columns: Iterable[Any]) -> list[Document]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def serialize_rows(rows: list[tuple[RowName, float]], measure: str) -> list[dict[str, Any]]:
    return [{**vars(name), measure: value} for name, value in rows]


def serialize_json(document: Any) -> str:
    return json.dumps(document, allow_nan=False)
