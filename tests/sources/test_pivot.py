"""Explicit pivots, against the wide matrix that each long table was built from."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reading_support import Table, assert_analyses, get_variable_names, make_matrix
from reshaping_support import LONG_COLUMNS, MATRIX, PIVOT, make_site_names, melt_matrix
from support import run_sql

from datasette_acp.api import analyse
from datasette_acp.sources.reshaping import cell_buffer, long_reader


async def get_scores(table, query=PIVOT):
    return (await table.site.get_json(f"/data/t/-/pca/scores.json?{query}"))["rows"]


@pytest.mark.parametrize("declared", ["", "real", "text"])
async def test_pivot_matches_the_wide_table(tmp_path, declared):
    table = Table(tmp_path, LONG_COLUMNS, melt_matrix(), f"(site, indicator, value {declared})")
    summary = await table.get_summary(PIVOT)
    assert get_variable_names(summary) == ["a", "b", "c"]
    assert_analyses(summary, MATRIX)
    scores = await get_scores(table)
    assert list(scores[0]) == ["site", "pc1", "pc2", "pc3"]
    assert [row["site"] for row in scores] == make_site_names(12)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 1000),
    block_rows=st.integers(3, 200),
    partition_rows=st.sampled_from([2, 8, 64]),
    aggregate=st.sampled_from([None, "mean", "sum", "count"]),
)
def test_result_is_independent_of_row_order_and_block_size(
    seed, block_rows, partition_rows, aggregate
):
    random = np.random.default_rng(seed)
    counts = random.integers(0, 4, (20, 3)) if aggregate else np.ones((20, 3), int)
    counts[:, 0] = np.maximum(counts[:, 0], 1)
    cells = {pair: random.normal(50, 9, count) for pair, count in np.ndenumerate(counts)}
    rows = [(site, "abc"[j], value) for (site, j), values in cells.items() for value in values]
    combine = {"sum": np.sum, "count": len}.get(aggregate, lambda v: v.mean() if len(v) else np.nan)
    expected = np.array([combine(values) for values in cells.values()]).reshape(20, 3)
    with closing(sqlite3.connect(":memory:")) as connection, pytest.MonkeyPatch.context() as patch:
        patch.setattr(long_reader, "BLOCK_ROWS", block_rows)
        patch.setattr(cell_buffer, "PARTITION_ROWS", partition_rows)
        connection.execute("create table t (site, indicator, value)")
        connection.executemany(
            "insert into t values (?, ?, ?)", [rows[i] for i in random.permutation(len(rows))]
        )
        result = analyse(
            connection,
            "t",
            pivot_index="site",
            pivot_column="indicator",
            pivot_value="value",
            pivot_aggregate=aggregate,
            column=list("abc"),
            disable="all",
        )
        assert connection.in_transaction
        assert connection.execute("select * from temp.sqlite_master").fetchall() == []
    is_complete = ~np.isnan(expected).any(axis=1)
    assert_analyses(result.summary, expected[is_complete])
    z = (expected - result.model.mean) / result.model.sd
    expected_scores = z[result.scores["site"]] @ result.model.eigenvectors[:, 0]
    np.testing.assert_allclose(result.scores["pc1"], expected_scores, atol=1e-9)


async def test_filters_apply_before_the_pivot(tmp_path):
    other = make_matrix(12, 3, seed=1)
    rows = [[*row, year] for year, m in ((2020, MATRIX), (2021, other)) for row in melt_matrix(m)]
    table = Table(tmp_path, [*LONG_COLUMNS, "year"], rows, "(site, indicator, value, year int)")
    assert_analyses(await table.get_summary(f"{PIVOT}&year=2021"), other)
    assert_analyses(await table.get_summary(f"{PIVOT}&year=2020&indicator__not=b"), MATRIX[:, ::2])
    panel = f"{PIVOT}&_pivot_index=year"
    assert_analyses(await table.get_summary(panel), np.vstack([MATRIX, other]))
    assert list((await get_scores(table, panel))[0])[:2] == ["site", "year"]
    row = await table.site.get_json(f"/data/t/-/pca/row/site+03,2021.json?{panel}")
    assert [variable["value"] for variable in row["variables"]] == other[3].tolist()
    assert (await table.get_error(f"{PIVOT}&year=1999"))["code"] == "no_rows"


async def test_duplicate_pairs_are_refused_with_an_example(tmp_path):
    table = Table(tmp_path, LONG_COLUMNS, [*melt_matrix(), ["site 07", "b", 1]])
    error = await table.get_error(PIVOT)
    assert error["code"] == "duplicate_pairs"
    assert "2 rows have site = “site 07” and indicator = “b”" in error["error"]


@pytest.mark.parametrize("aggregate", ["", "mean", "sum"])
async def test_cell_rules_apply(tmp_path, aggregate):
    cells = [[f"{value} €".replace(".", ",") for value in row] for row in MATRIX.tolist()]
    cells[4][1] = "n/a"
    table = Table(tmp_path, LONG_COLUMNS, melt_matrix(cells))
    summary = await table.get_summary(f"{PIVOT}&_pivot_aggregate={aggregate}")
    assert_analyses(summary, np.delete(MATRIX, 4, axis=0))


async def test_count_without_a_value_column_is_a_contingency_table(tmp_path):
    counts = np.random.default_rng(0).integers(1, 7, (12, 3))
    counts[2, 1] = 0
    rows = [[site, name] for site, name, count in melt_matrix(counts) for _ in range(count)]
    table = Table(tmp_path, LONG_COLUMNS[:2], rows)
    query = "_pivot_index=site&_pivot_column=indicator&_pivot_aggregate=count"
    assert_analyses(await table.get_summary(query), counts)


async def test_footnotes_and_repeated_headers_are_skipped(tmp_path):
    rows = [*melt_matrix(), LONG_COLUMNS, [None] * 3, ["Source: our survey", "", ""]]
    summary = await Table(tmp_path, LONG_COLUMNS, rows).get_summary(PIVOT)
    assert_analyses(summary, MATRIX)
    assert summary["rows"]["matched"] == 12


@pytest.mark.parametrize(
    "indicators, expected",
    [
        (["May", "June", "July"], ["May", "June", "July"]),
        ([10, 2.5, 9.0], ["2.5", "9", "10"]),
        (["CO", "Co", "site"], ["CO", "Co (2)", "site (2)"]),
        (["it's", 'q"', " <b> "], ["it's", 'q"', "<b>"]),
    ],
)
async def test_variable_names(tmp_path, indicators, expected):
    table = Table(tmp_path, LONG_COLUMNS, melt_matrix(indicators=indicators))
    assert get_variable_names(await table.get_summary(PIVOT)) == expected


@pytest.mark.parametrize(
    "sites",
    [
        [2459000.5 + number * 1e-9 for number in range(12)],
        [bytes([number, 255]) for number in range(12)],
        [None, 1, "1", *range(2, 11)],
    ],
)
async def test_index_values_of_any_type(tmp_path, sites):
    table = Table(tmp_path, LONG_COLUMNS, melt_matrix(sites=sites))
    summary = await table.get_summary(f"{PIVOT}&_extra=outliers")
    assert_analyses(summary, MATRIX)
    for outlier in summary["outliers"]["worst"]:
        if outlier["key"]:
            await table.site.get_json(f"/data/t/-/pca/row/{outlier['key']}.json?{PIVOT}")


async def test_supplementary_condition_marks_a_whole_row(tmp_path):
    table = Table(tmp_path, LONG_COLUMNS, melt_matrix())
    summary = await table.get_summary(f"{PIVOT}&_sup_where=site='site 00' and indicator='b'")
    assert_analyses(summary, MATRIX[1:])
    assert summary["rows"]["supplementary"] == 1


async def test_views_and_queries(tmp_path):
    table = Table(tmp_path, LONG_COLUMNS, melt_matrix())
    run_sql(table.path, "create view v as select * from t order by value")
    query = f"{PIVOT}&_column=a&_column=b&_column=c"
    assert_analyses(await table.get_summary(query, "v"), MATRIX)
    summary = await table.site.get_json(f"/data/-/pca.json?sql=select+*+from+t&{query}")
    assert_analyses(summary, MATRIX)


async def test_switching_between_pivots_after_an_error(tmp_path):
    table = Table(tmp_path, LONG_COLUMNS, melt_matrix())
    await table.get_summary(PIVOT)
    await table.get_error(f"{PIVOT}&_pivot_aggregate=sum&_column=nope")
    assert len(await get_scores(table)) == 12


@pytest.mark.parametrize(
    "query, code",
    [
        ("_pivot_column=indicator", "bad_option"),
        ("_pivot_aggregate=mean", "bad_option"),
        (f"{PIVOT}&_pivot_value=site", "bad_option"),
        (f"{PIVOT}&_pivot_index=indicator", "bad_option"),
        (f"{PIVOT}&_transpose=1", "bad_option"),
        (f"{PIVOT}&_pivot_value=nope", "unknown_column"),
        (f"{PIVOT}&_pivot_index=value&_pivot_value=note&_pivot_aggregate=sum", "not_numeric"),
    ],
)
async def test_invalid_options(tmp_path, query, code):
    table = Table(tmp_path, [*LONG_COLUMNS, "note"], [[*row, "ok"] for row in melt_matrix()])
    assert (await table.get_error(query))["code"] == code


async def test_max_cells_counts_the_wide_table(tmp_path):
    rows = [[number, f"x{number}", 1.5] for number in range(40)]
    table = Table(tmp_path, LONG_COLUMNS, rows, plugin={"max_cells": 1000})
    assert (await table.get_error(PIVOT))["code"] == "too_many_cells"
