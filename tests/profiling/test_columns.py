"""The columns analysed by default, and the options that override them."""

from urllib.parse import urlencode

import numpy as np
import pytest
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
from support import run_sql

RANDOM = np.random.default_rng(1)


def make_integers(low, high, count=40):
    return RANDOM.integers(low, high + 1, count).tolist()


def make_floats(low, high, count=40):
    return RANDOM.uniform(low, high, count).tolist()


COLUMNS = {
    "": (list(range(1, 120, 3)), "code"),
    "text": ([f"word {n}" for n in range(40)], "label"),
    "note": ([f"word {n}" for n in range(40)], "not_numeric"),
    "nothing": ([None, ""] * 20, "empty"),
    "tenth": ([0.1] * 40, "constant"),
    "rounding": ([0.3, 0.1 + 0.2] * 20, "constant"),
    "tiny": ([1e-12, 2e-12, 3e-12, 4e-12] * 10, None),
    "customer_id": (make_integers(1, 900), "code"),
    "CustomerID": (make_integers(1, 900), "code"),
    "Code INSEE": (make_integers(1000, 95000), "code"),
    "Sample Number": (make_integers(1, 99), "code"),
    "index": (make_integers(0, 99), "code"),
    "Unnamed: 0": (make_integers(0, 99), "code"),
    "agent": ([f"{n:03}" for n in make_integers(1, 150)], "code"),
    "number_of_rooms": (make_integers(1, 9), None),
    "heat_index": (make_integers(70, 110), None),
    "humidity": (make_integers(20, 99), None),
    "key_rate": (make_floats(0, 5), None),
    "line": (list(range(101, 141)), "counter"),
    "sorted_amount": (np.cumsum(make_integers(2, 9)).tolist(), None),
    "Année": (make_integers(1990, 2020), "time"),
    "birth_year": (make_integers(1940, 2000), "time"),
    "month": (make_integers(1, 12), "time"),
    "hour": (make_integers(0, 23), "time"),
    "date": (make_integers(20210101, 20210128), "time"),
    "Order Date": (make_integers(44000, 45000), "time"),
    "timestamp": (make_integers(1_600_000_000_000, 1_700_000_000_000), "time"),
    "hours_per_day": (make_integers(1, 12), None),
    "years_of_school": (make_integers(5, 20), None),
    "visits_per_year": (make_integers(0, 50), None),
    "time": (make_floats(9, 12), None),
    "latitude": (make_floats(40, 50), "coordinate"),
    "start_lat": (make_floats(40, 50), "coordinate"),
    "start_lng": (make_floats(-5, 8), "coordinate"),
    "Long.jump": (make_floats(6, 8), None),
    "smoker": ([0, 1] * 20, "flag"),
    "SIREN": (make_integers(200_000_000, 900_000_000), "code"),
    "No.": (make_integers(1, 98), "code"),
    "NO": (make_integers(1, 98), None),
    "phone_calls": (make_integers(1, 30), None),
    "Season": (make_integers(2010, 2020), "time"),
    "ts": (make_floats(1.6e9, 1.7e9), "time"),
    "rarely": (make_floats(0, 9, 19) + [None] * 21, "sparse"),
}


@pytest.mark.parametrize("declared", ["", "text"])
async def test_default_columns(tmp_path, declared):
    rows = list(zip(*(cells for cells, _reason in COLUMNS.values()), strict=True))
    definition = "(" + ", ".join(f'"{name}" {declared}' for name in COLUMNS) + ")"
    table = Table(tmp_path, list(COLUMNS), rows, definition)
    summary = await table.get_summary()
    assert get_excluded_columns(summary) == {
        name: exclusion_reason
        for name, (_cells, exclusion_reason) in COLUMNS.items()
        if exclusion_reason
    }
    assert get_variable_names(summary) == [
        name for name, (_cells, exclusion_reason) in COLUMNS.items() if not exclusion_reason
    ]
    restored = ["line", "customer_id", "latitude", "smoker", "Année", "rarely", "agent"]
    named = await table.get_summary(urlencode({"_column": restored}, doseq=True))
    assert get_variable_names(named) == restored


async def test_keys_are_left_out_until_named(tmp_path):
    matrix, others = make_matrix(), make_integers(1, 30)
    definition = "(a, b, c, n integer primary key, shop references shops)"
    table = Table(tmp_path, [*NAMES, "shop"], append_columns(matrix, others), definition)
    assert get_excluded_columns(await table.get_summary()) == {"n": "key", "shop": "foreign_key"}
    summary = await table.get_summary("_column=shop&_column=n")
    assert_analyses(summary, np.column_stack([others, range(1, 41)]))


async def test_named_columns_that_cannot_serve(tmp_path):
    rows = append_columns(make_matrix(), [None] * 40, [7] * 40, "ab" * 20)
    table = Table(tmp_path, [*NAMES, "none", "same", "word"], rows)
    summary = await table.get_summary("_column=a&_column=none&_column=same&_column=b")
    assert get_variable_names(summary) == ["a", "b"]
    assert {"empty_column", "constant_column"} <= get_warnings(summary).keys()
    assert (await table.get_error("_column=a&_column=word"))["code"] == "not_numeric"
    assert (await table.get_error("_column=a&_column=same"))["code"] == "too_few_columns"
    assert (await table.get_error("_exclude=z"))["code"] == "unknown_column"
    assert get_excluded_columns(await table.get_summary("_exclude=b"))["b"] == "excluded"


async def test_constant_is_judged_on_the_rows_used(tmp_path):
    matrix = make_matrix()
    rows = [*append_columns(matrix, [5] * 40), [None, 1, 2, 9]]
    summary = await Table(tmp_path, [*NAMES, "d"], rows).get_summary()
    assert_analyses(summary, matrix)
    assert get_excluded_columns(summary) == {"d": "constant"}


@pytest.mark.parametrize(
    "relation, query",
    [
        ("t", ""),
        ("t", "a__gt=52"),
        ("t", "line__in=3,17,29"),
        ("t", "line__gt=20"),
        ("t", "_where=line%253=0"),
        ("v", ""),
        ("v", "a__gt=52"),
        ("w", "a__gt=52"),
    ],
)
async def test_filters_and_deletions_make_no_id_a_variable(tmp_path, relation, query):
    agents = [f"{5 * n:03}" for n in range(1, 41)]
    rows = append_columns(make_matrix(), range(1, 41), agents)
    table = Table(tmp_path, [*NAMES, "line", "agent"], rows, "(a real, b, c, line int, agent text)")
    run_sql(
        table.path,
        """
        delete from t where line in (1, 8, 9, 33);
        create view v as select * from t;
        create table w (a real, b, c, line int, agent text primary key) without rowid;
        insert into w select * from t;
        """,
    )
    assert get_variable_names(await table.get_summary(query, relation)) == NAMES


@pytest.mark.parametrize("count, query", [(12, ""), (12, "ben__gt=3"), (3000, "")])
async def test_rankings_by_several_judges_stay(tmp_path, count, query):
    ranks = (
        np.column_stack([range(count), RANDOM.permutation(count), RANDOM.permutation(count)]) + 1
    )
    table = Table(tmp_path, ["ann", "ben", "cy"], ranks, "(ann int, ben int, cy int)")
    assert get_variable_names(await table.get_summary(query)) == ["ann", "ben", "cy"]


async def test_an_amount_in_a_long_table_is_no_ranking(tmp_path):
    rows = append_columns(
        make_matrix(20_000, 2), range(1, 20_001), make_integers(500, 15_000, 20_000)
    )
    summary = await Table(tmp_path, ["a", "b", "line", "price"], rows).get_summary()
    assert get_excluded_columns(summary) == {"line": "counter"}


async def test_counters_and_flags_are_restored_when_nothing_else_is_left(tmp_path):
    rows = append_columns(make_matrix(40, 1), range(40), [0, 1] * 20)
    summary = await Table(tmp_path, ["a", "step", "on"], rows).get_summary()
    assert_analyses(summary, rows)


async def test_sparse_columns_are_restored_while_they_keep_enough_rows(tmp_path):
    matrix = make_matrix(100, 4)
    matrix[40:, 1] = matrix[30:, 2] = matrix[15:, 3] = np.nan
    summary = await Table(tmp_path, [*NAMES, "d"], matrix).get_summary()
    assert_analyses(summary, matrix[:30, :3])
    assert get_excluded_columns(summary) == {"d": "sparse"}


async def test_the_least_filled_columns_are_excluded_until_half_of_the_rows_stay(tmp_path):
    matrix = make_matrix(100, 4)
    matrix[:30, 2] = matrix[60:, 3] = np.nan
    table = Table(tmp_path, [*NAMES, "d"], matrix)
    summary = await table.get_summary()
    assert_analyses(summary, matrix[30:, :3])
    assert get_excluded_columns(summary) == {"d": "gappy"}
    assert_analyses(await table.get_summary("_column=c&_column=d"), matrix[30:60, 2:])
    assert get_dropped_counts(await table.get_summary("_missing=mean")) == {}


async def test_logarithms(tmp_path):
    matrix = make_matrix()
    table = Table(tmp_path, [*NAMES, "d"], append_columns(matrix, range(80, -40, -3)))
    summary = await table.get_summary("_log=b&_exclude=d")
    assert_analyses(summary, np.column_stack([matrix[:, 0], np.log(matrix[:, 1]), matrix[:, 2]]))
    error = await table.get_error("_log=d")
    assert error["code"] == "bad_log"
    assert "“d”" in error["error"]


async def test_numbers_too_large_to_square(tmp_path):
    table = Table(tmp_path, NAMES, make_matrix() * [1, 1, 1e300])
    assert (await table.get_error())["code"] == "extreme_values"
    assert get_variable_names(await table.get_summary("_log=c")) == NAMES


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("code", [-999, -1, 99])
async def test_a_sentinel_beside_the_largest_numbers_gives_no_warning(tmp_path, code):
    matrix = make_matrix()
    matrix[:2, 2] = code, -np.sign(code) * 1.7e308
    assert (await Table(tmp_path, NAMES, matrix).get_error())["code"] == "extreme_values"


@pytest.mark.parametrize(
    "columns, rows, expected_text",
    [
        (["a;b;c"], [["1;2;3"], ["4;5;6"], ["7;8;1"]], "--delimiter ';'"),
        (["a\tb"], [["1\t2"], ["4\t5"], ["7\t8"]], "--tsv"),
        (["Sales", "?_2", "?_3"], [["", "", ""], NAMES, *make_matrix().tolist()], "title"),
        (["index", "Sales", "Unnamed: 1"], [[0, "a", "b"], *make_matrix().tolist()], "title"),
        (["Sales", ""], [["name", "town"], ["Ada", "Lyon"], ["Bob", "Nice"]], "title"),
        (["Who", "Size", "Cost", ""], [["name", *NAMES], *[["Ada", 1, 2, 3]] * 3], "second header"),
        (["# Exported today"], [["name"], ["Ada"], ["Bob"]], "title"),
    ],
)
async def test_a_faulty_import_error_gives_the_correct_command(
    tmp_path, columns, rows, expected_text
):
    error = await Table(tmp_path, columns, rows).get_error()
    assert error["code"] == "bad_import"
    assert expected_text in error["error"]


async def test_one_column_of_decimal_commas_is_no_bad_import(tmp_path):
    error = await Table(tmp_path, ["size, in m"], [["1,5"], ["2,5"], ["4,1"]]).get_error()
    assert error["code"] == "too_few_columns"


async def test_default_label_and_groups(tmp_path):
    rows = append_columns(
        make_matrix(), "xyzw" * 10, [f"row {n}" for n in range(40)], [0, 1] * 20, "k" * 40
    )
    options = (await Table(tmp_path, [*NAMES, "kind", "who", "on", "one"], rows).get_summary())[
        "options"
    ]
    assert (options["row_label"], options["group"]) == ("who", ["kind", "on"])


async def test_labels_that_are_partly_numbers(tmp_path):
    rows = append_columns(make_matrix(8), ["17", "18", "19", "20", "21", "22-23", "24-25", "65+"])
    summary = await Table(tmp_path, [*NAMES, "age"], rows).get_summary()
    assert summary["options"]["row_label"] == "age"


async def test_an_error_names_the_unreadable_cells_first(tmp_path):
    rows = [[*"wxyz", price, n] for n, price in enumerate([">5", ">5", "7", "9"])]
    error = await Table(tmp_path, [*"ABCD", "price", "size"], rows).get_error()
    assert "Left out: “price” (not numeric: it holds “>5”)" in error["error"]
