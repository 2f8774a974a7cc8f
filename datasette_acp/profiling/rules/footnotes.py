"""Notes and sources that a publisher wrote under the last row of data."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from textwrap import shorten
from typing import Any

from ...messages import ngettext
from ...sources.dataset import MAX_SELECTED_COLUMNS
from ..decisions import Decision
from ..profile import Profile
from ..row_exclusions import RowCondition

MAX_FOOTNOTES = 20
MAX_NOTE_LENGTH = 2000
MAX_EXAMPLE_LENGTH = 60
MIN_COLUMNS = 3
MIN_SENTENCE_WORDS = 5
NOTE_START = re.compile(
    r"\s*(?:[*†‡©¹²³]+\s*\w|[(\[]\w[)\]]\s+\w|copyright\b"
    r"|(?:sources?|(?:foot)?notes?|n\.?b\.?|lecture|champ|last updated?)(?:\(s\))?\s*:)",
    re.IGNORECASE,
)


def exclude_footnotes(profile: Profile) -> Iterator[Decision]:
    """In the trailing rows that have one cell at most, the first note and all that follow it."""
    rows = profile.dataset.rows
    names = [name for name in profile.sample.columns if name not in rows.bookkeeping]
    del names[MAX_SELECTED_COLUMNS:]
    if len(names) < MIN_COLUMNS or not _is_sparse(*_fetch_last_rows(profile, names, 1) or [{}]):
        return
    trailing = takewhile(_is_sparse, _fetch_last_rows(profile, names, MAX_FOOTNOTES))
    cells = [item for record in trailing for item in record.items()][::-1]
    start = next((i for i, (name, text) in enumerate(cells) if _is_note(profile, name, text)), None)
    if start is None:
        return
    notes = dict.fromkeys(cells[start:])
    conditions = [RowCondition(name, (text,)) for name, text in notes]
    # A text that a row of data also has is a value, not a note.
    if (count := profile.count_rows(conditions)) == len(cells[start:]):
        message = ngettext(
            "{count} row at the end of the table is a note and was left out: {note:q}.",
            "{count} rows at the end of the table are notes and were left out, such as {note:q}.",
            count,
            note=shorten(cells[start][1], MAX_EXAMPLE_LENGTH, placeholder="…"),
        )
        yield Decision.exclude_rows("footnote", count, message, conditions)


def _fetch_last_rows(profile: Profile, names: Sequence[str], limit: int) -> list[dict[str, Any]]:
    """The filled cells of each row, last row first. A cell that is too long is replaced with 0."""
    rows = profile.dataset.rows
    selected = ", ".join(
        f"iif(length({cell}) > {MAX_NOTE_LENGTH}, 0, {cell})"
        for cell in map(rows.columns.__getitem__, names)
    )
    records = profile.dataset.fetch_rows(
        f"select {selected} {rows.build_from_clause()} order by {rows.rowid} desc limit {limit}"
    )
    return [
        {name: cell for name, cell in zip(names, record, strict=True) if cell not in (None, "")}
        for record in records
    ]


def _is_sparse(filled_cells: dict[str, Any]) -> bool:
    return len(filled_cells) <= 1 and all(isinstance(cell, str) for cell in filled_cells.values())


def _is_note(profile: Profile, column: str, text: str) -> bool:
    """It starts like a note, or is a sentence far longer than the column's other texts."""
    sample = profile.sample.columns[column]
    lengths = sorted(len(str(cell)) for cell in sample.distinct_cells)
    usual_length = lengths[len(lengths) // 2] if lengths else 0
    is_sentence = len(text.split()) >= MIN_SENTENCE_WORDS and text.rstrip().endswith(".")
    return bool(NOTE_START.match(text)) or (is_sentence and len(text) > 3 * usual_length)
