"""Numbers stored as text give the same result whichever strategy reads their block."""

import numpy as np
import pytest
from reading_support import NAMES, Table, assert_analyses, get_warnings, make_matrix
from support import fetch_rows, run_sql

from datasette_acp.scan import scanner

ALL_TEXT = "(a text, b text, c text)"
ROW_COUNT = 2000
# Beyond the sample, and in several blocks.
ROW_INDICES = [1100, 1101, 1700]
NUMBERS = {".5": 0.5, "+51.5": 51.5, "51.": 51, " 5e1 ": 50, "051.5": 51.5, "-0": 0, "52": 52}
MARKERS = [None, "", "NA", "null", "nan", " "]
UNREADABLE = [
    "true",
    "false",
    '"51"',
    "[51]",
    '{"a": 1}',
    "5,1,2",
    "5|1",
    "51\0",
    "5\0001",
    b"51",
    "1 2",
]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(scanner, "BLOCK_ROWS", (250, 250))


async def fetch_summary(directory, matrix, cells):
    rows = matrix.tolist()
    for index, cell in zip(ROW_INDICES, cells, strict=True):
        rows[index][1] = cell
    return await Table(directory, NAMES, rows, ALL_TEXT, plugin={"workers": 0}).get_summary()


@pytest.mark.parametrize("text", NUMBERS)
async def test_a_late_notation_is_read(tmp_path, text):
    matrix = make_matrix(ROW_COUNT)
    matrix[ROW_INDICES, 1] = NUMBERS[text]
    assert_analyses(await fetch_summary(tmp_path, matrix, [text] * 3), matrix)


async def test_rows_keep_their_keys_after_deletions(tmp_path):
    table = Table(tmp_path, NAMES, make_matrix(ROW_COUNT), ALL_TEXT, plugin={"workers": 0})
    run_sql(table.path, "delete from t where rowid in (600, 1100, 1101)")
    lines = (await table.site.get("/data/t/-/pca/scores.csv")).text.splitlines()[1:]
    expected = [row["rowid"] for row in fetch_rows(table.path, "select rowid from t")]
    assert [int(line.partition(",")[0]) for line in lines] == expected


@pytest.mark.parametrize("marker", MARKERS)
async def test_a_late_marker_is_a_missing_value(tmp_path, marker):
    matrix = make_matrix(ROW_COUNT)
    summary = await fetch_summary(tmp_path, matrix, [marker] * 3)
    assert_analyses(summary, np.delete(matrix, ROW_INDICES, axis=0))
    assert "unreadable_cells" not in get_warnings(summary)


@pytest.mark.parametrize("cell", UNREADABLE, ids=repr)
@pytest.mark.parametrize("has_decimals", [True, False])
async def test_a_late_unreadable_cell_shifts_no_other(tmp_path, cell, has_decimals):
    matrix = make_matrix(ROW_COUNT)
    matrix = matrix if has_decimals else (100 * matrix).astype(int)
    # A NULL in the same block could compensate for an extra separator.
    summary = await fetch_summary(tmp_path, matrix, [cell, None, cell])
    assert_analyses(summary, np.delete(matrix, ROW_INDICES, axis=0))
    assert "“b”, 2 cells are not numbers" in get_warnings(summary)["unreadable_cells"]
