"""Flags, units, limits, durations, trailing minus signs and unknown missing markers."""

import numpy as np
import pytest
from reading_support import (
    NAMES,
    Table,
    append_columns,
    assert_analyses,
    get_excluded_columns,
    make_matrix,
)

ALL_TEXT = "(a text, b text, c text)"


def format_duration(seconds):
    return f"{seconds // 3600:.0f}:{seconds // 60 % 60:02.0f}:{seconds % 60:02.0f}"


# For each kind: the share of cells written that way, and a cell and its value from a number.
NOTATIONS = [
    ("flags", 0.3, lambda x: (f"{x} {['p', 'bu', 'e'][int(x) % 3]}", x)),
    ("flags", 0.3, lambda x: (f"{x}{['[1]', '†', '*', '[a][12]', ' (p)'][int(x) % 5]}", x)),
    ("units", 1, lambda x: (f"{x} kg", x)),
    ("units", 1, lambda x: (f"{x}°C", x)),
    ("units", 1, lambda x: (f"{x} m²".replace(".", ","), x)),
    ("units", 1, lambda x: (f"CHF {x}", x)),
    ("units", 1, lambda x: (f"{x} {'year' if x < 45 else 'years'}", x)),
    ("detection_limits", 0.3, lambda x: ("<0.5", 0.25) if x < 50 else ("< 2", 1)),
    ("detection_limits", 0.3, lambda x: ("T", 0)),
    ("durations", 1, lambda x: (format_duration(round(x * 200)), round(x * 200))),
    ("durations", 1, lambda x: (f"2:{x / 2:06.3f}", 120 + x / 2)),
    ("durations", 1, lambda x: (f"+{x:.0f}:07", round(x) * 60 + 7)),
    ("trailing_minus", 0.3, lambda x: (f"{x}-", -x)),
    ("missing_markers", 0.4, lambda x: ("**", np.nan)),
    ("missing_markers", 0.3, lambda x: ("M" if x < 50 else "Suppressed", np.nan)),
]


@pytest.mark.parametrize("kind, share, write", NOTATIONS)
@pytest.mark.parametrize("definition", [None, ALL_TEXT])
async def test_a_notation_is_read_and_can_be_undone(tmp_path, kind, share, write, definition):
    matrix = make_matrix(60)
    rows, is_written = matrix.tolist(), np.random.default_rng(3).random(60) < share
    for index in np.flatnonzero(is_written):
        rows[index][2], matrix[index, 2] = write(rows[index][2])
    table = Table(tmp_path, NAMES, rows, definition)
    summary = await table.get_summary()
    assert_analyses(summary, matrix[~np.isnan(matrix[:, 2])])
    (adjustment,) = summary["adjustments"]
    assert (adjustment["kind"], adjustment["columns"]) == (kind, ["c"])
    assert adjustment["count"] == is_written.sum()
    assert "unreadable_cells" not in str(summary["warnings"])
    assert_analyses(await table.get_summary(f"_disable={adjustment['id']}"), matrix[:, :2])
    assert await table.get_summary() == summary


@pytest.mark.parametrize(
    "cell, value", [("51.5 p", 51.5), ("7[2]", 7), ("<3", 1.5), ("4.5-", -4.5), ("trace", 0)]
)
@pytest.mark.parametrize("definition", [None, ALL_TEXT])
async def test_the_last_row_counts_like_the_first(tmp_path, cell, value, definition):
    matrix = make_matrix(40_000)
    table = Table(tmp_path, NAMES, [*matrix.tolist(), [50, 50, cell]], definition)
    assert_analyses(await table.get_summary(), [*matrix, [50, 50, value]])


@pytest.mark.parametrize("row_count", [20, 40_000])
async def test_mixed_units_are_left_out_naming_two(tmp_path, row_count):
    matrix = make_matrix(row_count)
    cells = ["12 kg", *(f"{value} kg" for value in matrix[2:, 2]), "30 lb"]
    summary = await Table(tmp_path, NAMES, append_columns(matrix[:, :2], cells)).get_summary()
    assert_analyses(summary, matrix[:, :2])
    assert summary["left_out"][0]["message"] == "mixes units, as in “12 kg” and “30 lb”"
    assert summary["adjustments"] == []


@pytest.mark.parametrize(
    "cells",
    [
        ["1.2k", "3.4k", "12k", "8k"],
        ["3M", "900", "1.5M", "12"],
        ["3m", "900", "1.5m", "12m"],
        ["2 billion", "3 billion", "7 billion", "1 billion"],
        ["22-23", "24-25", "20", "21"],
        ["2021-03-04", "2021-03-05", "2022-01-01", "2022-11-30"],
        ["1 Jan", "2 Jan", "3 Jan", "4 Jan"],
        ["4th", "5th", "6th", "7th"],
        ["1980s", "1990s", "2000s", "2010s"],
        ["30 s", "5 min", "45 s", "2 min"],
        ["<5", "<10", "<20", "<50"],
        ["<18", "18-25", "26-64", "65"],
        ["red", "blue", "red", "blue", "blue", "red", "blue", "7"],
        ["yes", "no", "1", "0"],
        ["Item 1", "Item 2", "Item 3", "Item 4"],
    ],
    ids=lambda cells: cells[0],
)
async def test_text_that_resembles_a_notation_is_not_numeric(tmp_path, cells):
    matrix = make_matrix(5 * len(cells), 2)
    summary = await Table(tmp_path, NAMES, append_columns(matrix, cells * 5)).get_summary()
    assert_analyses(summary, matrix)
    assert summary["adjustments"] == []


@pytest.mark.parametrize(
    "name, cells, is_time",
    [
        ("c", ["08:15:00", "13:40:10", "21:05:30", "00:10:00"], True),
        ("c", ["9:15", "10:40", "11:05", "8:30"], True),
        ("sunrise", ["5:15:02", "5:40:10", "6:05:30", "7:10:00"], True),
        ("c", ["02:15:00", "03:40:10", "04:05:30", "06:10:00"], False),
        ("c", ["18:15", "23:40", "31:05", "19:30"], False),
        ("elapsed", ["9:15:02", "13:40:10", "16:05:30", "11:10:00"], False),
    ],
)
async def test_a_time_of_day_is_not_a_duration(tmp_path, name, cells, is_time):
    rows = append_columns(make_matrix(20, 2), cells * 5)
    summary = await Table(tmp_path, ["a", "b", name], rows).get_summary()
    assert get_excluded_columns(summary) == ({name: "time"} if is_time else {})


async def test_trace_in_a_column_with_negative_numbers_is_missing(tmp_path):
    matrix = make_matrix() - 50
    rows = append_columns(matrix[:, :2], ["T"] * 4 + matrix[4:, 2].tolist())
    assert_analyses(await Table(tmp_path, NAMES, rows).get_summary(), matrix[4:])


async def test_notations_combine_in_one_column(tmp_path):
    matrix = make_matrix(30)
    cells = [f"{value} mg/L" for value in matrix[:, 2]]
    cells[:7] = ["<0.5 mg/L", "3 mg/L[1]", "-999 mg/L", "-999 mg/L", "n.m.", "n.m.", "n.m."]
    matrix[:2, 2] = 0.25, 3
    summary = await Table(tmp_path, NAMES, append_columns(matrix[:, :2], cells)).get_summary()
    assert_analyses(summary, np.delete(matrix, range(2, 7), axis=0))
