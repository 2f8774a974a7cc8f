"""Past a limit: an error that gives the numbers and the remedy, never a partial fit."""

from urllib.parse import urlencode

import pytest
from reading_support import NAMES, Table, assert_analyses, make_matrix
from support import Site, run_sql

INFINITE_CTE = "with recursive n(i) as (select 1 union all select i + 1 from n)"


@pytest.mark.parametrize("relation", ["t", "v"])
async def test_max_cells(tmp_path, relation):
    matrix = make_matrix(41)
    table = Table(tmp_path, NAMES, matrix, "(a real, b, c)", plugin={"max_cells": 120})
    run_sql(table.path, "create view v as select * from t")
    error = await table.get_error(table=relation)
    assert error["code"] == "too_many_cells"
    assert all(text in error["error"] for text in ("120", "max_cells", "Filter"))
    largest = matrix[:, 0].max()
    summary = await table.get_summary(f"a__lt={largest}", relation)
    assert_analyses(summary, matrix[matrix[:, 0] < largest])


async def test_max_cells_counts_rows_and_columns_that_are_read(tmp_path):
    matrix = make_matrix(60)
    table = Table(tmp_path, NAMES, matrix, plugin={"max_cells": 120})
    run_sql(table.path, "update t set rowid = rowid * 1000")
    assert_analyses(await table.get_summary("_column=a&_column=b"), matrix[:, :2])
    assert_analyses(await table.get_summary("_column=b&_column=c"), matrix[:, 1:])


async def test_max_columns(tmp_path):
    matrix = make_matrix()
    table = Table(tmp_path, NAMES, matrix, plugin={"max_columns": 2})
    error = await table.get_error()
    assert error["code"] == "too_many_columns"
    assert all(text in error["error"] for text in ("3 columns", "max_columns", "_column"))
    assert_analyses(await table.get_summary("_column=a&_column=b"), matrix[:, :2])
    assert_analyses(await table.get_summary("_column=b&_column=c"), matrix[:, 1:])


async def test_as_many_columns_of_text_as_sqlite_allows(tmp_path):
    matrix = make_matrix(5, 2000).round().astype(int)
    table = Table(tmp_path, [f"c{n}" for n in range(2000)], matrix.astype(str))
    variables = (await table.get_summary("&".join(f"_column=c{n}" for n in range(2000))))[
        "variables"
    ]
    assert [v["mean"] for v in variables] == pytest.approx(matrix.mean(axis=0))
    (first, *_others) = (await table.site.get_json("/data/t/-/pca/scores.json"))["rows"]
    assert [first[f"c{n}"] for n in range(2000)] == matrix[0].astype(str).tolist()


async def test_an_infinite_view_reaches_a_limit(tmp_path):
    table = Table(tmp_path, NAMES, make_matrix(), plugin={"time_limit_ms": 300})
    run_sql(
        table.path,
        f"create view silent as {INFINITE_CTE} select i, i from n where i < 0;"
        f"create view long as {INFINITE_CTE} select i, i from n",
    )
    error = await table.get_error(table="silent")
    assert error["code"] == "time_limit"
    assert "300 ms" in error["error"]
    # With the short time limit as well, either limit could be reached first.
    site = Site(table.path, plugin={"max_cells": 1000})
    assert (await site.get_json("/data/long/-/pca.json", status=400))["code"] == "too_many_cells"


@pytest.mark.parametrize(
    "base, option, sql",
    [
        ("/data", "sql", f"{INFINITE_CTE} select i, i from n"),
        ("/data/t", "_where", f"a > ({INFINITE_CTE} select max(i) from n)"),
        ("/data/t", "_sup_where", f"a > ({INFINITE_CTE} select max(i) from n)"),
    ],
)
async def test_user_sql_is_subject_to_sql_time_limit_ms(tmp_path, base, option, sql):
    # Datasette's own queries have this limit too, so it must not be much shorter.
    table = Table(tmp_path, NAMES, make_matrix(), settings={"sql_time_limit_ms": 500})
    error = await table.site.get_json(f"{base}/-/pca.json?{urlencode({option: sql})}", status=400)
    assert error["code"] == "sql_time_limit"


async def test_too_many_categories(tmp_path):
    error = await Table(tmp_path, NAMES, make_matrix(500)).get_error("_group=c")
    assert error["code"] == "too_many_levels"
