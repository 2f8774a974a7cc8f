"""Files that were imported with the wrong delimiter or the wrong header line."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ...errors import AcpError, Remedy
from ...messages import Message, _
from ...parsing.names import UNNAMED, is_row_number
from ...parsing.numbers import is_missing, parse_number
from ...sources.reshaping.wide import WideDataset
from ..decisions import Decision
from ..profile import Profile
from ..sample import TableSample
from .header_rows import find_header_rows
from .named_roles import YEARS

DELIMITERS = {
    ";": (_("semicolons"), "--delimiter ';'"),
    "\t": (_("tabs"), "--tsv"),
    "|": (_("vertical bars"), "--delimiter '|'"),
    ",": (_("commas"), "--csv"),
}
PREAMBLE = ("#", "`", "sep=")
MAX_TITLE_ROWS = 6
MAX_TITLE_CELLS = 2
# What pandas and sqlite3 append to a repeated name.
DUPLICATE_SUFFIX = re.compile(r"[._]\d+$")


def check_import(profile: Profile) -> list[Decision]:
    """Naming the columns overrides these checks."""
    sample = profile.sample
    if profile.is_explicit or sample.vectors or isinstance(profile.dataset, WideDataset):
        return []
    names = [name for name in sample.columns if not is_row_number(name) or UNNAMED.fullmatch(name)]
    for find_error in (_find_delimiter_error, _find_title_error, _find_merged_header_error):
        if message := find_error(sample, names):
            raise AcpError("bad_import", message)
    if not profile.is_disabled("no_header") and _is_data_row(sample, names):
        message = _(
            "This table has no header: its column names, such as {names:q}, are the first row of "
            "data. Import the file again with sqlite-utils insert --no-headers, or add a "
            "header line.",
            names=names[:3],
        )
        remedy = Remedy(_("Analyse it without that row"), append={"disable": ["no_header"]})
        raise AcpError("bad_import", message, remedies=[remedy])
    return []


def _find_delimiter_error(sample: TableSample, names: list[str]) -> Message | None:
    """Decimal commas and padding commas split a line into several columns, but not its header."""
    titles = [name for name in names if not UNNAMED.fullmatch(name)]
    header = " ".join(titles)
    if sum(sample.columns[name].has_number for name in titles) >= 2:
        return None
    for delimiter, (word, flag) in DELIMITERS.items():
        if delimiter not in header or (delimiter == "," and len(titles) > 1):
            continue
        if header.count(delimiter) < len(titles) - 1 or header.startswith(PREAMBLE):
            continue
        lines = [
            " ".join(cell for cell in row if isinstance(cell, str) and not _is_decimal(cell))
            for row in zip(*(column.cells for column in sample.columns.values()), strict=False)
        ]
        if sum(delimiter in line for line in lines) > len(lines) / 2:
            return _(
                "This table’s file is separated by {delimiter}, but was split on another "
                "character: one column is called {name:q}. Import it again, for example with "
                "sqlite-utils insert {flag}.",
                delimiter=word,
                name=max(titles, key=len)[:40],
                flag=flag,
            )
    return None


def _is_decimal(cell: str) -> bool:
    return not np.isnan(parse_number(cell, comma=True))


def _find_title_error(sample: TableSample, names: list[str]) -> Message | None:
    titles = [name for name in names if not UNNAMED.fullmatch(name)]
    unnamed = [name for name in names if name not in titles]
    if len(titles) > MAX_TITLE_CELLS:
        return None
    # sqlite-utils keeps one column for all the blank names, and none past the last name.
    is_merged = unnamed == [""] and (len(titles) < 2 or _has_content(sample, ""))
    is_preamble = len(names) == 1 and names[0].startswith(PREAMBLE)
    is_collapsed = (is_merged or is_preamble) and sum(
        sample.columns[n].has_number for n in names
    ) < 2
    has_header_below = len(unnamed) >= len(titles) and find_header_rows(
        sample, unnamed, MAX_TITLE_ROWS
    )
    if not (is_collapsed or has_header_below):
        return None
    if not titles:
        return _(
            "This table’s file is padded with commas: its first line has no column name. "
            "Remove the lines above the header from the file, and import it again."
        )
    return _(
        "This table was imported with a title line, {title:q}, in place of its header. "
        "Remove the lines above the header from the file, and import it again.",
        title=titles[0][:60],
    )


def _has_content(sample: TableSample, name: str) -> bool:
    return not all(map(is_missing, sample.columns[name].cells))


def _find_merged_header_error(sample: TableSample, names: list[str]) -> Message | None:
    # A first column of text with a blank name holds row labels.
    if "" not in names or (names[0] == "" and not sample.columns[""].has_number):
        return None
    for index in find_header_rows(sample, names, MAX_TITLE_ROWS):
        cell = sample.columns[""].cells[index]
        if isinstance(cell, str) and not is_missing(cell) and np.isnan(parse_number(cell)):
            return _(
                "This table’s file has a second header row, with names such as {name:q}. The "
                "import merged the columns whose name is blank in the first row, so their data is "
                "lost. Import the file again with sqlite3’s .import --csv, which keeps them, or "
                "give every column a name.",
                name=cell[:40],
            )
    return None


def _is_data_row(sample: TableSample, names: list[str]) -> bool:
    """Whether the names are numbers that their columns could hold, and not years or wavelengths."""
    columns = {
        name: np.array(column.numbers)
        for name in names
        if len((column := sample.columns[name]).numbers) > 1 and not column.is_mostly_text
    }
    values = {name: value for name in columns if not np.isnan(value := _parse_name(name))}
    if len(values) < max(2, 0.7 * len(columns)):
        return False
    plausible_count = sum(_is_plausible(value, columns[name]) for name, value in values.items())
    if plausible_count < 0.75 * len(values) or _is_regular_sequence(list(values.values())):
        return False
    if any(
        name in sample.columns[name].cells[1:] for name in names if name and name not in columns
    ):
        return True
    if not all(low < high for low, high in pairwise(values.values())):
        return True
    # Increasing names may be doses or depths, unless each fits only its own column's scale.
    first, *_others, last = values
    return not (
        _is_plausible(values[first], columns[last]) or _is_plausible(values[last], columns[first])
    )


def _parse_name(name: str) -> float:
    value = parse_number(name)
    return parse_number(DUPLICATE_SUFFIX.sub("", name)) if np.isnan(value) else value


def _is_plausible(value: float, numbers: np.ndarray) -> bool:
    low, high = float(numbers.min()), float(numbers.max())
    margin = (high - low) / 2
    return low - margin <= value <= high + margin


def _is_regular_sequence(values: Sequence[float]) -> bool:
    if all(value.is_integer() and YEARS[0] <= value <= YEARS[1] for value in values):
        return True
    steps = [high - low for low, high in pairwise(values)]
    if len(steps) == 1:
        return values[0] in (0, 1) and steps[0] == 1
    return all(abs(step - steps[0]) < abs(steps[0]) / 10 for step in steps)
