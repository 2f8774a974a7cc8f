"""Missing markers, numbers written as text, and the decimal mark."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading_support import (
    NAMES,
    Table,
    append_columns,
    assert_analyses,
    get_dropped_counts,
    get_excluded_columns,
    get_variable_names,
    get_warnings,
    make_matrix,
)
from support import Site, add_table, run_sql

from datasette_acp.parsing.columns import parse_cells, parse_joined
from datasette_acp.parsing.format_counts import NO_TEXT
from datasette_acp.parsing.number_format import NumberFormat

ALL_TEXT = "(a text, b text, c text)"
MISSING_MARKERS = [
    None,
    "",
    " ",
    "NA",
    "n/a",
    "NaN",
    "NULL",
    "None",
    "nd",
    "N.D.",
    "-",
    "—",
    ".",
    "..",
    "?",
]
MISSING_MARKERS += [
    "*",
    "#N/A",
    "#DIV/0!",
    "inf",
    "-Infinity",
    "1e999",
    float("inf"),
    float("-inf"),
]
MISSING_MARKERS += [":", "s", "nc", "...", "--", "\\N", "<NA>", " $ -   ", "- €"]
WITH_POINT = {
    " 1.5 ": 1.5,
    "+2": 2,
    "−3.25": -3.25,
    "1.5E3": 1500,
    "2e-2": 0.02,
    ".5": 0.5,
    "7.": 7,
    "1,234,567": 1234567,
    "1,234.5": 1234.5,
    "12 345": 12345,
    "12\u00a0345.5": 12345.5,
    "12'345": 12345,
    "(7)": -7,
    "$1,200.50": 1200.5,
    "-$3": -3,
    "4 €": 4,
    "12%": 12,
}
WITH_COMMA = {"1,5": 1.5, "1.234,5": 1234.5, "1 234,5 €": 1234.5, "−0,25": -0.25, "1.234": 1234}
NOT_NUMBERS = [">0.5", "22-23", "12 kg", "2021-03-04", "1_0", "10²", "0x10", "1 2", "1|2", "$5%"]
NOT_NUMBERS += ["1e", "--1", "1.5\0x", "9" * 2000, b"12"]


@pytest.mark.parametrize("definition", [None, ALL_TEXT, "(a real, b real, c real)"])
async def test_a_missing_value_is_never_zero(tmp_path, definition):
    matrix = make_matrix(60)
    rows = matrix.tolist() + [[1.5, marker, 2.5] for marker in MISSING_MARKERS]
    summary = await Table(tmp_path, NAMES, rows, definition).get_summary()
    assert_analyses(summary, matrix)
    assert get_dropped_counts(summary) == {"missing": len(MISSING_MARKERS)}
    assert "unreadable_cells" not in get_warnings(summary)


async def test_a_category_called_na_stays(tmp_path):
    table = Table(tmp_path, [*NAMES, "region"], append_columns(make_matrix(), ["NA", "EU"] * 20))
    (group,) = (await table.get_summary())["groups"]
    assert [(level["value"], level["n"]) for level in group["levels"]] == [("EU", 20), ("NA", 20)]


@pytest.mark.parametrize("values_by_text", [WITH_POINT, WITH_COMMA])
@pytest.mark.parametrize("definition", [None, "(a, b, c text)"])
async def test_formatted_numbers_are_read(tmp_path, values_by_text, definition):
    matrix = make_matrix(len(values_by_text), 2)
    summary = await Table(
        tmp_path, NAMES, append_columns(matrix, values_by_text), definition
    ).get_summary()
    assert_analyses(summary, append_columns(matrix, values_by_text.values()))


@pytest.mark.parametrize("cell", NOT_NUMBERS, ids=lambda cell: repr(cell[:10]))
async def test_digits_are_never_extracted_from_a_cell(tmp_path, cell):
    matrix = make_matrix()
    summary = await Table(tmp_path, NAMES, [*matrix.tolist(), [1, cell, 2]], ALL_TEXT).get_summary()
    assert_analyses(summary, matrix)
    assert "“b”, 1 cell is not a number" in get_warnings(summary)["unreadable_cells"]


async def test_a_control_character_among_whole_numbers(tmp_path):
    matrix = make_matrix(100).round()
    rows = [*matrix.astype(int).tolist(), [1, "6\x1f", 2]]
    assert_analyses(await Table(tmp_path, NAMES, rows, ALL_TEXT).get_summary(), matrix)


@pytest.mark.parametrize("words, numeric", [(5, True), (6, False)])
async def test_five_percent_of_cells_may_be_words(tmp_path, words, numeric):
    matrix = make_matrix(100)
    table = Table(
        tmp_path, NAMES, append_columns(matrix[:, :2], [">1"] * words + list(matrix[words:, 2]))
    )
    summary = await table.get_summary()
    assert_analyses(summary, matrix[words:] if numeric else matrix[:, :2])
    if not numeric:
        assert get_excluded_columns(summary) == {"c": "not_numeric"}
        assert "“>1”" in (await table.get_error("_column=a&_column=c"))["error"]


@pytest.mark.parametrize(
    "cells, query, message",
    [
        (["14,3", ">1", "2,5", ">1"], "", "not numeric: it holds “>1”"),
        (["14,3", "14,3", "2", "5"], "_decimal=point", "not numeric: it holds “14,3”"),
        (["NC", "NC", "", "NC"], "", "no number, only “NC”"),
    ],
)
async def test_an_exclusion_quotes_the_unreadable_cells(tmp_path, cells, query, message):
    table = Table(tmp_path, NAMES, append_columns(make_matrix(8, 2), cells * 2))
    (excluded,) = (await table.get_summary(f"_group=&{query}"))["left_out"]
    assert excluded["message"] == message


@pytest.mark.parametrize(
    "stored, is_lost",
    [([1.631, 970, 8.9, 12], True), ([48.8566, 45.761, 43, 50], False), ([1.5, 2.25, 3, 9], False)],
)
async def test_thousands_that_an_importer_took_for_decimals(tmp_path, stored, is_lost):
    rows = list(zip(stored, ["1,5", "2,25", "7", "3,1"], [8, 3, 9, 4], strict=True))
    table = Table(tmp_path, NAMES, rows)
    expected = {"a": "lost_thousands"} if is_lost else {}
    assert get_excluded_columns(await table.get_summary()) == expected
    assert get_excluded_columns(await table.get_summary("_disable=lost_thousands")) == {}
    named = await table.get_summary("_column=a&_column=b")
    assert ("lost_thousands" in get_warnings(named)) is is_lost


@pytest.mark.parametrize(
    "neighbour, cell, query, value",
    [
        ("2,5", "1,234", "", 1.234),
        ("2.5", "1,234", "", 1234),
        (2.5, "1,234", "", 1234),
        ("2,5", "1.234", "", 1234),
        ("2,5", "1.234", "_column=a&_column=c", 1234),
        ("2", "1.234", "", 1.234),
        ("2", "1,234", "_decimal=comma", 1.234),
        ("2", "1,234", "_decimal=point", 1234),
    ],
)
async def test_an_ambiguous_column_follows_the_others(tmp_path, neighbour, cell, query, value):
    rows = [[3, neighbour, cell], [9, "4", "999"], [4, "7", "12"], [6, "5", "300"]]
    summary = await Table(tmp_path, NAMES, rows).get_summary(query)
    assert summary["variables"][-1]["name"] == "c"
    assert summary["variables"][-1]["mean"] == pytest.approx((value + 1311) / 4)


@pytest.mark.parametrize(
    "cells, reason, shown",
    [
        (["1,234", "999", "5"], "ambiguous_decimals", ["“1,234”", "_decimal=comma"]),
        (["1,5", "2.5", "5"], "mixed_decimals", ["“1,5”", "“2.5”"]),
    ],
)
async def test_an_undecidable_column_is_left_out(tmp_path, cells, reason, shown):
    table = Table(tmp_path, NAMES, append_columns(np.array([[3, 8], [9, 2], [4, 4]]), cells))
    (excluded,) = (await table.get_summary())["left_out"]
    error = await table.get_error("_column=a&_column=c")
    assert (excluded["column"], excluded["reason"]) == ("c", reason)
    assert all(text in excluded["message"] and text in error["error"] for text in shown)


@pytest.mark.parametrize("definition", ["(a real, b real, c real)", ALL_TEXT])
async def test_bad_cells_after_100000_good_ones_count_as_if_they_came_first(tmp_path, definition):
    matrix = make_matrix(100_000)
    unusual = [[None, 1, 2], [1, "NA", 2], [1, 2, ">5"], ["1 000.5", 40, 45], NAMES, ["", "", ""]]
    table = Table(tmp_path, NAMES, matrix.tolist() + unusual, definition)
    add_table(table.path, "early", NAMES, unusual + matrix.tolist(), definition)
    late, early = await table.get_summary(), await table.get_summary(table="early")
    assert_analyses(late, [*matrix, [1000.5, 40, 45]])
    assert get_dropped_counts(late) == {"missing": 3, "header": 1, "blank": 1}
    assert (late["rows"], late["left_out"]) == (early["rows"], early["left_out"])
    assert get_warnings(late)["unreadable_cells"] == get_warnings(early)["unreadable_cells"]


@pytest.mark.parametrize(
    "usual, last, outcome",
    [
        ("{}.125", "0,5", lambda n: [*(n * 1000 + 125), 0.5]),
        ("{},125", "0.5", lambda n: [*(n * 1000 + 125), 0.5]),
        ("{},125", "0,5", lambda n: [*(n + 0.125), 0.5]),
        ("{}.5", "0,5", "mixed_decimals"),
        ("{}", "007", "code"),
    ],
)
async def test_the_last_row_can_decide_a_column(tmp_path, usual, last, outcome):
    matrix = (make_matrix(40_001) * 3).round().astype(int)
    rows = append_columns(matrix[:, :2], [*map(usual.format, matrix[:-1, 2]), last])
    summary = await Table(tmp_path, NAMES, rows, ALL_TEXT).get_summary()
    if callable(outcome):
        assert_analyses(summary, append_columns(matrix[:, :2], outcome(matrix[:-1, 2])))
    else:
        assert get_excluded_columns(summary) == {"c": outcome}


async def test_a_column_that_starts_empty_is_still_read(tmp_path):
    matrix = make_matrix(3000)
    rows = append_columns(matrix[:, :2], ["NA"] * 1200 + list(matrix[1200:, 2]))
    assert_analyses(await Table(tmp_path, NAMES, rows).get_summary(), matrix[1200:])


async def test_a_utf16_database(tmp_path):
    path, matrix = tmp_path / "data.db", make_matrix()
    run_sql(path, "pragma encoding = 'UTF-16le'; create table first (x)")
    add_table(
        path, "t", [*NAMES, "kind"], append_columns(matrix, "éa" * 20), "(a, b, c text, kind)"
    )
    summary = await Site(path).get_json("/data/t/-/pca.json")
    assert_analyses(summary, matrix)
    assert [level["value"] for level in summary["groups"][0]["levels"]] == ["a", "é"]


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
async def test_text_that_is_not_utf8(tmp_path):
    matrix = make_matrix()
    table = Table(tmp_path, [*NAMES, "kind"], append_columns(matrix, "ab" * 20))
    run_sql(table.path, "update t set kind = cast(x'e9' as text) where kind = 'b'")
    run_sql(table.path, "insert into t values (1, 2, cast(x'35b0' as text), 'a')")
    summary = await table.get_summary()
    assert_analyses(summary, matrix)
    assert get_variable_names(summary) == NAMES
    assert [level["n"] for level in summary["groups"][0]["levels"]] == [20, 20]


AMOUNTS = {
    "$1,200.50": 1200.5,
    "-$3.25": -3.25,
    "4.5 €": 4.5,
    "12%": 12,
    "1 234": 1234,
    "-1,234,567": -1234567,
    "0.5": 0.5,
}
UNUSUAL_AMOUNTS = {"(7)": -7, "$-2": -2, "007": 7, "1,23": None, "$4%": None, "5-": None, "": None}


@given(
    usual=st.lists(st.sampled_from(list(AMOUNTS)), min_size=60, max_size=90),
    unusual=st.lists(st.sampled_from(list(UNUSUAL_AMOUNTS)), max_size=1),
    comma=st.booleans(),
)
def test_amounts_read_together_are_those_read_one_by_one(usual, unusual, comma):
    cells = [cell.translate(str.maketrans(".,", ",.") if comma else {}) for cell in usual + unusual]
    values, counts = parse_joined("|".join(cells), NumberFormat(comma), NO_TEXT)
    expected = np.array(
        [(AMOUNTS | UNUSUAL_AMOUNTS)[cell] for cell in usual + unusual], dtype=float
    )
    np.testing.assert_array_equal(values, expected)
    expected_counts = parse_cells(cells, NumberFormat(comma))[1]
    for field in (
        "point",
        "comma",
        "unreadable_count",
        "other_mark_count",
        "is_zero_padded",
        "decorated",
    ):
        assert bool(getattr(counts, field)) == bool(getattr(expected_counts, field)), field
