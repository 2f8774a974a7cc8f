"""Score rows as pages of JSON and as CSV."""

import re
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import orjson

from ..analysis.scores import ScoreSlice
from ..errors import AcpError
from ..messages import _
from ..parsing.numbers import is_missing, parse_with_both_marks
from .json_values import to_json_value

_FORMULA = re.compile(r"\0(?:[\t\r]|\s*[-+=@])")  # a NUL marks where each cell starts
_NEEDS_QUOTES = re.compile(r'[",\r\n]')


def read_page(
    names: Sequence[str], slices: Iterable[ScoreSlice], size: int
) -> tuple[list[dict[str, Any]], int | None]:
    """The first `size` rows, and the last one's rowid if more follow."""
    stream = (row for rowids, columns in slices for row in zip(rowids, *columns, strict=True))
    records = list(islice(stream, size + 1))
    rows = [dict(zip(names, to_json_value(row[1:]), strict=True)) for row in records[:size]]
    return rows, records[size - 1][0] if 0 < size < len(records) else None


def write_csv(
    names: Sequence[str],
    slices: Iterable[ScoreSlice],
    write: Callable[[bytes], None],
    max_bytes: int | None,
) -> None:
    written_count = 0
    for text in _iter_csv_chunks(names, slices):
        chunk = text.encode()
        written_count += len(chunk)
        if max_bytes is not None and written_count > max_bytes:
            message = _(
                "The CSV would pass this site’s limit of {size} MB (max_csv_mb). "
                "Filter the rows, ask for fewer _components, or page through scores.json.",
                size=max_bytes / 2**20,
            )
            raise AcpError("csv_too_large", message)
        write(chunk)


def _iter_csv_chunks(names: Sequence[str], slices: Iterable[ScoreSlice]) -> Iterator[str]:
    yield ",".join(_format_fields(names)) + "\r\n"
    for _rowids, columns in slices:
        yield "\r\n".join(map(",".join, zip(*map(_format_fields, columns), strict=True))) + "\r\n"


def _format_fields(cells: Sequence[Any]) -> Sequence[str]:
    """A column at a time: one search of the joined cells usually finds nothing to escape."""
    kinds = set(map(type, cells))
    # orjson formats numbers ten times faster than repr, but has no infinity.
    if kinds <= {int, float} and "null" not in (serialized := orjson.dumps(cells).decode()):
        return serialized[1:-1].split(",")
    texts = cells if kinds == {str} else list(map(_as_text, cells))
    joined = "\0" + "\0".join(texts)
    if _FORMULA.search(joined):
        texts = list(map(_escape_formula, texts))
    if _NEEDS_QUOTES.search(joined):
        texts = ['"' + t.replace('"', '""') + '"' if _NEEDS_QUOTES.search(t) else t for t in texts]
    return texts


def _as_text(cell: Any) -> str:
    if isinstance(cell, bytes):
        return b64encode(cell).decode()
    return "" if cell is None else str(cell)


def _escape_formula(text: str) -> str:
    is_formula = (
        _FORMULA.match("\0" + text)
        and parse_with_both_marks(text) == (None, None)
        and not is_missing(text)
    )
    return "'" + text if is_formula else text
