"""Row keys as Datasette 1.0's row URLs encode them, and the lookup of a row by its key."""

import ast
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

# Importing Datasette would add a sixth to the start of a job process.
lazy from datasette.utils import tilde_decode, tilde_encode

from ..sqlite.schema import get_affinity
from ..sqlite.syntax import format_literal
from .dataset import Dataset
from .source import Schema

EMPTY_KEY = "$empty"


def encode_key(cells: Sequence[Any], schema: Schema | None = None) -> str:
    """Datasette finds a number in an untyped key column only if `schema` has marked its type."""
    key = schema.key if schema and schema.kind == "table" else ()
    untyped = {i for i, name in enumerate(key) if schema and _has_no_affinity(schema.types[name])}
    return ",".join(_encode_value(cell, index in untyped) for index, cell in enumerate(cells))


def decode_key(key: str, column_count: int) -> list[list[Any]]:
    """For each part of the key, the stored values that it may represent."""
    return [_list_stored_values(part) for part in (key.split(",") if column_count > 1 else [key])]


def _encode_value(value: Any, with_type: bool) -> str:
    if isinstance(value, bytes):
        return f"b:{value.hex()}"
    if with_type and isinstance(value, int):
        return f"i:{value}"
    if with_type and isinstance(value, float):
        return f"f:{tilde_encode(value.hex().replace('+', ''))}"
    return tilde_encode(str(value)) or EMPTY_KEY


def _has_no_affinity(declared_type: str) -> bool:
    """SQLite converts nothing that is compared with such a column, so 1 differs from '1'."""
    return get_affinity(declared_type) == "blob"


def find_rowid(dataset: Dataset, key: str) -> int | None:
    """The rowid of a matching row. Without a primary key, the key is the rowid or position."""
    rows, schema = dataset.rows, dataset.schema
    by_rowid = schema.key_is_rowid or not schema.key
    columns = [rows.rowid] if by_rowid else [rows.columns[name] for name in schema.key]
    parts = decode_key(key, len(columns))
    if len(parts) != len(columns):
        return None
    candidates = {
        column: list(map(format_literal, part)) for column, part in zip(columns, parts, strict=True)
    }
    tests = " and ".join(f"{c} in ({', '.join(values)})" for c, values in candidates.items())
    # An untyped column can hold both '1' and 1, whose keys are 1 and i:1.
    exact_first = ", ".join(f"{c} = {values[0]} desc" for c, values in candidates.items())
    matches = dataset.fetch_rows(
        f"select {rows.rowid} from {rows.table} where {tests} and {rows.where} "
        f"order by {exact_first}"
    )
    return matches[0][0] if matches else None


def _list_stored_values(part: str) -> list[Any]:
    """The value that `part` encodes, then any other that a user may have meant by it."""
    if part == EMPTY_KEY:
        return ["", part]
    text = tilde_decode(part)
    values: list[Any] = [text]
    decode = {"i:": int, "f:": float.fromhex, "b:": bytes.fromhex}.get(part[:2])
    with suppress(ValueError, OverflowError):
        if decode:
            values.insert(0, decode(text[2:]))
    # Datasette 0.65 writes every value as str() does.
    for parse in (int, float, *([ast.literal_eval] if text.startswith(("b'", 'b"')) else [])):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            value = parse(text)
            if str(value) == text and isinstance(value, int | float | bytes):
                values.append(value)
    return values
