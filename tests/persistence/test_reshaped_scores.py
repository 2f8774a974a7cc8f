"""Scores of a pivoted or transposed table: saved, joined, refreshed and projected."""

import csv
import html
import io
import re
from urllib.parse import parse_qsl

import numpy as np
import pytest
from click.testing import CliRunner
from datasette.cli import cli
from reading_support import Table, make_matrix
from reshaping_support import LONG_COLUMNS, MATRIX, PIVOT, make_site_names, melt_matrix
from support import ROOT_ACTOR, fetch_rows, run_sql

BASE = "/data/t/-/pca"
SITES = make_site_names(12)


def compute_first_scores(matrix):
    z = (matrix - matrix.mean(axis=0)) / matrix.std(axis=0)
    axis = np.linalg.svd(z, full_matrices=False)[2][0]
    return z @ axis * np.sign(axis.sum())


def assert_scores(rows, matrix, keys=SITES, key_column="site"):
    expected = dict(zip(keys, compute_first_scores(matrix), strict=True))
    assert {row[key_column]: row["pc1"] for row in rows} == pytest.approx(expected, abs=1e-9)


async def save_scores(table, query, kind="table"):
    body = {"table": f"saved_{kind}", "as": kind}
    response = await table.site.post(f"{BASE}/save?{query}", ROOT_ACTOR, json=body)
    assert response.status_code == 201, response.text
    return fetch_rows(table.path, f"select * from saved_{kind}")


async def refresh_scores(table):
    response = await table.site.post("/data/saved_table/-/pca/refresh", ROOT_ACTOR, json={})
    assert response.status_code == 200, response.text
    return fetch_rows(table.path, "select * from saved_table")


async def assert_every_output(table, query, *expected):
    formula = (await table.site.get(f"{BASE}.sql?{query}")).text
    assert_scores(fetch_rows(table.path, formula), *expected)
    assert_scores(await save_scores(table, query, "view"), *expected)
    assert_scores(await save_scores(table, query), *expected)
    assert_scores(await refresh_scores(table), *expected)


@pytest.mark.parametrize("declared", ["real", "text"])
@pytest.mark.parametrize("query", ["", PIVOT, f"{PIVOT}&site__not=x&_missing=mean"])
async def test_pivot_in_every_output(tmp_path, query, declared):
    definition = f"(site text collate nocase, indicator, value {declared})"
    await assert_every_output(
        Table(tmp_path, LONG_COLUMNS, melt_matrix(), definition), query, MATRIX
    )


@pytest.mark.parametrize("aggregate", ["mean", "sum", "count"])
async def test_aggregate_in_every_output(tmp_path, aggregate):
    counts = np.random.default_rng(0).integers(aggregate == "mean", 5, MATRIX.shape)
    counts[:, 0] += 1
    cells = [[str(value).replace(".", ",") for value in row] for row in MATRIX.tolist()]
    rows = [
        row for row, n in zip(melt_matrix(cells), counts.ravel(), strict=True) for _ in range(n)
    ]
    expected = {"mean": MATRIX, "sum": MATRIX * counts, "count": counts}[aggregate]
    table = Table(tmp_path, LONG_COLUMNS, rows)
    await assert_every_output(table, f"{PIVOT}&_pivot_aggregate={aggregate}", expected)


async def test_transposition_in_every_output(tmp_path):
    rows = [[f"gene {number}", *row] for number, row in enumerate(MATRIX.T.tolist())]
    table = Table(tmp_path, ["gene", *SITES], rows)
    query = "_transpose=1&_exclude=site+00"
    await assert_every_output(table, query, MATRIX[1:], SITES[1:], "column")


async def test_aggregate_entities_are_left_out_of_every_output(tmp_path):
    countries = ["Chile", "Ghana", "Japan", "Kenya", "Nepal", "Norway", "Peru", "Poland"]
    rows = melt_matrix(MATRIX[:9], [*countries, "World"])
    table = Table(tmp_path, ["country", *LONG_COLUMNS[1:]], rows)
    await assert_every_output(table, "", MATRIX[:8], countries, "country")


@pytest.mark.parametrize("aggregate", ["", "mean"])
async def test_sentinels_and_flags_in_every_output(tmp_path, aggregate):
    matrix = make_matrix(40)
    cells = matrix.tolist()
    for index in range(4):
        cells[index][1] = -9999
        cells[10 + index][2] = f"{matrix[10 + index, 2]} p"
    cells[4][0] = "withheld"
    rows = melt_matrix(cells)
    if aggregate:
        rows += [["site 20", "a", -9999]]
    query = f"{PIVOT}&_pivot_aggregate={aggregate}&_na_value=withheld"
    table = Table(tmp_path, LONG_COLUMNS, rows)
    await assert_every_output(table, query, matrix[5:], make_site_names(40)[5:])


async def test_view_marks_supplementary_rows(tmp_path):
    table = Table(tmp_path, LONG_COLUMNS, melt_matrix())
    query = f"{PIVOT}&_sup_where=rowid=2&_sup_row=site+05"
    rows = await save_scores(table, query, "view")
    assert [row["site"] for row in rows if row["supplementary"]] == ["site 00", "site 05"]


async def test_view_follows_new_rows_and_omits_duplicated_pairs(tmp_path):
    table = Table(tmp_path, LONG_COLUMNS, melt_matrix())
    await save_scores(table, "", "view")
    run_sql(table.path, "update t set site = 'new' where site = 'site 03'")
    run_sql(table.path, "insert into t values ('site 04', 'a', 1)")
    scores = {row["site"]: row["pc1"] for row in fetch_rows(table.path, "select * from saved_view")}
    assert scores["new"] == pytest.approx(compute_first_scores(MATRIX)[3])
    assert "site 04" not in scores


async def test_refresh_keeps_the_year_and_the_supplementary_variable(tmp_path):
    matrix = make_matrix(12, 4)
    rows = [[*row, row[2] ** 2, None] for row in melt_matrix(matrix, indicators="abcd")]
    table = Table(tmp_path, ["site", "indicator", "2020", "2019", "2021"], rows)
    await save_scores(table, "_sup_column=d")
    run_sql(table.path, "update t set \"2021\" = rowid; delete from t where site = 'site 00'")
    assert_scores(await refresh_scores(table), matrix[1:, :3], SITES[1:])
    assert (
        '["_sup_column", "d"]'
        in fetch_rows(table.path, "select * from _acp_analyses")[0]["options"]
    )


async def test_refresh_with_more_variables_than_a_url_can_name(tmp_path):
    matrix = make_matrix(12, 2300)
    table = Table(tmp_path, LONG_COLUMNS, melt_matrix(matrix, indicators=range(2300)))
    await save_scores(table, f"{PIVOT}&_exclude=0")
    assert_scores(await refresh_scores(table), matrix[:, 1:])
    page = await table.site.get(f"{BASE}?{PIVOT}&_exclude=0")
    assert page.status_code == 200
    assert page.text.count('name="_column"') < 2000


async def test_example_query_joins_on_the_index(tmp_path):
    table = Table(tmp_path, LONG_COLUMNS, melt_matrix())
    run_sql(table.path, "update t set site = site || cast(x'e9' as text) where site = 'site 00'")
    await table.site.post(f"{BASE}/save", ROOT_ACTOR, json={})
    page = await table.site.get("/data/t_pca", ROOT_ACTOR)
    (query,) = re.findall(r'href="[^"]*\?(sql=[^"]*)"', page.text.replace("&amp;", "&"))[:1]
    sql = dict(parse_qsl(html.unescape(query)))["sql"]
    assert fetch_rows(table.path, f"select count(value) as n from ({sql})") == [{"n": 36}]


async def test_saved_scores_with_a_null_index_value_stay_readable(tmp_path):
    table = Table(tmp_path, LONG_COLUMNS, melt_matrix(sites=[None, *SITES[1:]]))
    assert_scores(await save_scores(table, PIVOT), MATRIX, ["", *SITES[1:]])
    run_sql(table.path, "insert into t values ('new', 'a', 1)")
    await table.site.get_json("/data/saved_table.json")


async def test_row_page_links_to_its_source_rows(tmp_path):
    rows = [[*row, year] for year in (2020, 2021) for row in melt_matrix(MATRIX + year)]
    table = Table(tmp_path, [*LONG_COLUMNS, "year"], rows)
    page = await table.site.get(f"{BASE}/row/site+03,2021")
    (query,) = re.findall(r'href="/data/t\?([^"]*)">Open its source rows', page.text)
    source_rows = await table.site.get_json(f"/data/t.json?{html.unescape(query)}&_shape=array")
    assert [row["value"] for row in source_rows] == (MATRIX[3] + 2021).tolist()


async def test_projection_takes_wide_rows(tmp_path):
    table = Table(tmp_path, LONG_COLUMNS, melt_matrix())
    body = {"rows": [dict(zip("abc", MATRIX[5].tolist(), strict=True))]}
    response = await table.site.post(f"{BASE}/project.json", ROOT_ACTOR, json=body)
    assert response.json()["rows"][0]["pc1"] == pytest.approx(compute_first_scores(MATRIX)[5])


@pytest.mark.parametrize("kind", ["table", "view"])
async def test_saved_scores_are_as_private_as_their_source(tmp_path, kind):
    config = {"databases": {"data": {"tables": {"t": {"allow": ROOT_ACTOR}}}}}
    table = Table(tmp_path, LONG_COLUMNS, melt_matrix(), config=config)
    await save_scores(table, PIVOT, kind)
    for path in (f"{BASE}.json?{PIVOT}", f"/data/saved_{kind}.json"):
        assert (await table.site.get(path)).status_code == 403
        assert (await table.site.get(path, ROOT_ACTOR)).status_code == 200


def test_command_line(tmp_path):
    path = Table(tmp_path, LONG_COLUMNS, melt_matrix()).path
    options = ["--pivot-index", "site", "--pivot-column", "indicator", "--pivot-value", "value"]
    result = CliRunner().invoke(cli, ["acp", str(path), "t", "--csv", *options])
    rows = csv.DictReader(io.StringIO(result.stdout))
    assert_scores([row | {"pc1": float(row["pc1"])} for row in rows], MATRIX)
