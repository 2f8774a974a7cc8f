"""A refresh and a live view read the table as the save did."""

import numpy as np
import pytest
from reading_support import NAMES, Table, append_columns, make_matrix
from saving_support import compute_svd_scores, to_score_matrix
from support import ROOT_ACTOR, fetch_rows, run_sql


async def post_write(table, path, /, **body):
    response = await table.site.post(path, ROOT_ACTOR, json=body)
    assert response.status_code < 300, response.text


def assert_scores(table, matrix):
    scores = to_score_matrix(fetch_rows(table.path, "select * from scores"))
    np.testing.assert_allclose(np.abs(scores), np.abs(compute_svd_scores(matrix)), atol=1e-9)


@pytest.mark.parametrize("kind", ["table", "view"])
async def test_a_total_that_no_longer_adds_up_stays_out(tmp_path, kind):
    matrix = make_matrix(12)
    rows = append_columns(matrix[:11], [f"shop {index}" for index in range(11)])
    table = Table(tmp_path, [*NAMES, "shop"], [*rows, [*matrix[:11].sum(axis=0).tolist(), "Total"]])
    await post_write(table, "/data/t/-/pca/save", table="scores", **{"as": kind})
    run_sql(table.path, f"insert into t values {(*matrix[11].tolist(), 'new shop')}")
    assert (await table.get_summary())["rows"]["used"] == 13
    for _repeat in range(2):
        await post_write(table, "/data/scores/-/pca/refresh")
        assert_scores(table, matrix)


async def test_a_sentinel_that_is_no_longer_isolated_stays_missing(tmp_path):
    matrix = make_matrix()
    stored = matrix.copy()
    stored[:4, 0] = -200
    table = Table(tmp_path, NAMES, stored)
    await post_write(table, "/data/t/-/pca/save", table="scores")
    later = [[float(value), 50.0, 51.0] for value in range(-260, 40, 13)]
    run_sql(table.path, "insert into t values " + ", ".join(str(tuple(row)) for row in later))
    assert (await table.get_summary())["adjustments"] == []
    await post_write(table, "/data/scores/-/pca/refresh")
    assert_scores(table, np.vstack([matrix[4:], later]))


async def test_a_corrupt_record_of_decisions_is_ignored(tmp_path):
    matrix = make_matrix()
    table = Table(tmp_path, NAMES, matrix)
    await post_write(table, "/data/t/-/pca/save", table="scores")
    run_sql(
        table.path, "update _acp_analyses set details = json_set(details, '$.decisions.rows', 3)"
    )
    await post_write(table, "/data/scores/-/pca/refresh")
    assert_scores(table, matrix)
