"""Rows of units or question wording between the header and the data."""

import re
from collections.abc import Iterator
from textwrap import shorten
from typing import Any

from ...messages import ngettext
from ...parsing.numbers import is_missing
from ..decisions import Decision
from ..profile import Profile
from ..row_exclusions import RowCondition
from ..sample import INITIAL_SAMPLE_ROWS, TableSample

MAX_HEADER_ROWS = 3
MAX_DESCRIPTION_LENGTH = 200
MAX_EXAMPLE_LENGTH = 60
PLACEHOLDERS = ("response", "open-ended response")  # as SurveyMonkey writes them
# A number in any format: with a sign, a currency, a limit, a unit or a flag.
NUMBER_PATTERN = re.compile(r"\W{0,3}\d(?!.*[^\W\d]{2} +[^\W\d]+ +[^\W\d]{2}).*", re.DOTALL)


def exclude_header_rows(profile: Profile) -> Iterator[Decision]:
    columns = profile.sample.columns
    names = [name for name in columns if name not in profile.dataset.rows.bookkeeping]
    header_rows = find_header_rows(profile.sample, names, MAX_HEADER_ROWS)
    # The scan already drops a row that repeats the column names.
    header_rows = {
        index: words
        for index, words in header_rows.items()
        if any(word.strip() != name.strip() for name, word in words.items())
    }
    if not header_rows:
        return
    conditions = [
        RowCondition(name, (word,))
        for words in header_rows.values()
        for name, word in [max(words.items(), key=lambda item: len(item[1]))]
    ]
    first_index = min(header_rows)
    descriptions = {
        name: cell.strip()[:MAX_DESCRIPTION_LENGTH]
        for name in names
        if isinstance(cell := columns[name].cells[first_index], str)
        and not is_missing(cell)
        and cell.strip().lower() not in PLACEHOLDERS
    }
    words = dict.fromkeys(header_rows[first_index].values())
    examples = [shorten(word, MAX_EXAMPLE_LENGTH, placeholder="…") for word in words]
    if count := profile.count_rows(conditions):
        message = ngettext(
            "{count} row under the header describes the columns and was left out: {cells:q}.",
            "{count} rows under the header describe the columns and were left out: {cells:q}.",
            count,
            cells=examples[: 3 if sum(map(len, examples[:3])) <= MAX_EXAMPLE_LENGTH else 1],
        )
        yield Decision.exclude_rows(
            "header_rows", count, message, conditions, reason="header", descriptions=descriptions
        )


def find_header_rows(
    sample: TableSample, names: list[str], depth: int
) -> dict[int, dict[str, str]]:
    """The leading rows of text above numeric columns: row index → column → word."""
    columns = {name: sample.columns[name].cells for name in names}
    columns = {name: cells for name, cells in columns.items() if _is_numeric_below(cells, depth)}
    header_rows = {}
    for index in range(min([depth, *map(len, columns.values())]) if columns else 0):
        cells = {name: column[index] for name, column in columns.items()}
        if sum(map(_is_number, cells.values())) > len(cells) / 4:
            break
        # A word that recurs among the numbers is a missing marker.
        words = {
            name: cell
            for name, cell in cells.items()
            if _is_word(cell) and cell not in columns[name][depth:]
        }
        if len(words) >= max(len(cells) / 3, min(len(cells), 2)):
            header_rows[index] = words
    return header_rows


def _is_numeric_below(cells: Any, depth: int) -> bool:
    if not any(map(_is_word, cells[:depth])) and any(map(_is_number, cells[:depth])):
        return True
    body = cells[1:INITIAL_SAMPLE_ROWS]
    word_count = sum(map(_is_word, body[depth - 1 :]))
    return sum(map(_is_number, body)) > max(1, 2 * word_count)


def _is_number(cell: Any) -> bool:
    return isinstance(cell, int | float) or (
        isinstance(cell, str) and bool(NUMBER_PATTERN.match(cell))
    )


def _is_word(cell: Any) -> bool:
    return isinstance(cell, str) and not is_missing(cell) and not _is_number(cell)
