"""Every kind of table, view and query, under any name."""

import sqlite3
from contextlib import closing
from urllib.parse import urlencode

import numpy as np
import pytest
from datasette.utils import tilde_encode
from reading_support import (
    NAMES,
    Table,
    append_columns,
    assert_analyses,
    get_variable_names,
    make_matrix,
)
from support import IS_V1, Site, add_table, fetch_rows, run_sql

MATRIX = make_matrix()
QUERIES = {
    "above": {"sql": "select a, b, c from t where a > cast(:least as real) -- a note"},
    "wipe": {"sql": "delete from t", "write": True},
}


@pytest.mark.parametrize(
    "script",
    [
        "create view s as select * from t",
        "create view s as select a, b, c from t where rowid <= 9 union all "
        "select a, b, c from t where rowid > 9",
        "create table s (k text primary key, a, b, c) without rowid; "
        "insert into s select 'k' || rowid, * from t",
        "create table s (k, j, a, b, c, primary key (j, k)); "
        "insert into s select rowid % 3, -rowid, * from t",
        "create table s (k blob primary key, a, b, c); "
        "insert into s select cast(char(rowid, 255, 0) as blob), * from t",
        "create table s (k text primary key, a, b, c); "
        "insert into s select iif(rowid % 2, null, 'k' || rowid), * from t",
        "create table s (k integer primary key, a, b, c); "
        "insert into s select (rowid - 20) * 400000000000000000, * from t",
        "create table s (rowid text, oid text, _rowid_ text, a, b, c); "
        "insert into s select 'x', 'y', 'z', * from t",
        "create table s (a, h text, b as (substr(h, 2) + 0) virtual, i text, "
        "c as (substr(i, 2) + 0) stored); insert into s select a, 'x' || b, 'x' || c from t",
        "create virtual table s using fts5 (a, b, c); insert into s select * from t",
        "create virtual table s using fts4 (a, b, c); insert into s select * from t",
    ],
)
async def test_kinds_of_table(tmp_path, script):
    table = Table(tmp_path, NAMES, MATRIX)
    run_sql(table.path, script)
    assert_analyses(await table.get_summary(table="s"), MATRIX)
    scores = (await table.site.get_json("/data/s/-/pca/scores.json"))["rows"]
    assert len(scores) == len(MATRIX)
    worst = (await table.get_summary("_extra=outliers", "s"))["outliers"]["worst"][0]
    row = await table.site.get_json(f"/data/s/-/pca/row/{worst['key']}.json")
    assert row["t2"] == pytest.approx(worst["t2"])


@pytest.mark.parametrize(
    "definition, order",
    [
        ("select * from t", lambda m: m),
        (
            "select c, k, b * 2 as b, a from t where a > 40",
            lambda m: m[m[:, 0] > 40, ::-1] * [1, 2, 1],
        ),
        ("select t.*, label from t left join u on u.id = t.k % 2", lambda m: m),
        ("select t.* from t, u", lambda m: np.repeat(m, 2, axis=0)),
        ("select * from t order by k desc", lambda m: m[::-1]),
        ("select * from t order by a", lambda m: m[np.argsort(m[:, 0], kind="stable")]),
        ("select * from t limit 21000 offset 5", lambda m: m[5:21005]),
    ],
)
async def test_long_views_keep_their_rows_and_their_order(tmp_path, definition, order):
    matrix = make_matrix(22_000)
    table = Table(tmp_path, NAMES, matrix, "(k integer primary key, a real, b real, c real)")
    add_table(
        table.path, "u", ["id", "label"], [(0, "x"), (1, "y")], "(id integer primary key, label)"
    )
    run_sql(table.path, f"create index by_a on t (a); create view v as {definition}")
    for filters in ("_exclude=k", "_exclude=k&a__gte=0"):
        assert_analyses(await table.get_summary(filters, "v"), order(matrix))
    scores = await table.site.get_json("/data/v/-/pca/scores.json?_exclude=k&_size=20")
    expected = fetch_rows(table.path, "select * from v limit 20")
    assert [row["a"] for row in scores["rows"]] == [row["a"] for row in expected]


async def test_a_random_view_is_read_once(tmp_path):
    table = Table(tmp_path, NAMES, make_matrix(22_000), "(k integer primary key, a, b, c)")
    run_sql(table.path, "create view v as select k, a, random() / 1e18 as r from t")
    summary = await table.site.get_json("/data/v/-/pca/scores.json?_size=50")
    values = np.array([[row["a"], row["r"], 1, row["pc1"]] for row in summary["rows"]])
    _fit, (error,), *_rest = np.linalg.lstsq(values[:, :3], values[:, 3])
    assert error < 1e-18


async def test_special_characters_in_names(tmp_path):
    names = ['q"uote', "it's", "[br]acket", "a.b/c", "é <b>", "", " pad ", ":p0", "a;--", "%s{0}"]
    matrix, name = make_matrix(40, len(names)), 'my "t"/é].x'
    site = Site(add_table(tmp_path / "data.db", name, names, matrix.tolist()))
    base = f"/data/{tilde_encode(name)}/-/pca"
    summary = await site.get_json(f"{base}.json")
    assert_analyses(summary, matrix)
    assert get_variable_names(summary) == names
    named = await site.get_json(f"{base}.json?{urlencode({'_column': names[::-1]}, doseq=True)}")
    assert_analyses(named, matrix[:, ::-1])


@pytest.mark.parametrize("declared", ["real", "text"])
async def test_as_many_columns_as_sqlite_allows(tmp_path, declared):
    matrix, names = make_matrix(6, 2000), [f"x{n}" for n in range(2000)]
    rows = [*matrix.tolist(), [None] * 2000]
    table = Table(tmp_path, names, rows, f"({', '.join(f'{n} {declared}' for n in names)})")
    summary = await table.get_summary()
    assert [variable["mean"] for variable in summary["variables"]] == pytest.approx(matrix.mean(0))


async def test_an_in_memory_database(tmp_path):
    site = Site()
    database = site.ds.add_memory_database(f"memory_{id(site)}")

    def insert_rows(connection):
        with connection:
            connection.execute("create table t (a, b, c)")
            connection.executemany("insert into t values (?, ?, ?)", MATRIX.tolist())

    await database.execute_write_fn(insert_rows)
    assert_analyses(await site.get_json(f"/{database.name}/t/-/pca.json"), MATRIX)
    await database.execute_write("delete from t where rowid > 30")
    assert_analyses(await site.get_json(f"/{database.name}/t/-/pca.json"), MATRIX[:30])


async def test_queries_and_stored_queries(tmp_path):
    table = Table(tmp_path, NAMES, MATRIX, config={"databases": {"data": {"queries": QUERIES}}})
    above = MATRIX[MATRIX[:, 0] > 48]

    async def get_summary(sql, status=200, **params):
        url = f"/data/-/pca.json?{urlencode({'sql': sql, **params})}"
        return await table.site.get_json(url, status=status)

    assert_analyses(await table.get_summary("least=48", "above"), above)
    assert_analyses(await get_summary(QUERIES["above"]["sql"], least=48), above)
    assert_analyses(
        await get_summary("with w as (select * from t) select a, b as a, c from w;"), MATRIX
    )
    assert (await get_summary("select nope from t", 400))["code"] == "sql_error"
    assert (await get_summary("select a from t; select b from t", 400))["code"] == "sql_error"
    assert (await get_summary("delete from t", 400))["code"] == "bad_sql"
    assert (await get_summary("with w as (select 1) delete from t", 400))["code"] == "sql_error"
    assert (await table.get_error(table="wipe"))["code"] == "write_query"
    assert fetch_rows(table.path, "select count(*) as n from t") == [{"n": 40}]


async def test_a_search(tmp_path):
    table = Table(tmp_path, [*NAMES, "note"], append_columns(MATRIX, ["red fox", "blue jay"] * 20))
    run_sql(
        table.path,
        'create virtual table t_fts using fts5 (note, content="t"); '
        "insert into t_fts (rowid, note) select rowid, note from t",
    )
    assert_analyses(await table.get_summary("_search=fox"), MATRIX[::2])


@pytest.mark.skipif(not IS_V1, reason="only Datasette 1.0 ships its fixtures")
async def test_datasette_fixtures_return_a_report_or_a_known_error(tmp_path):
    from datasette.fixtures import populate_fixture_database

    with closing(sqlite3.connect(tmp_path / "fixtures.db")) as connection, connection:
        populate_fixture_database(connection)
    site, reports = Site(tmp_path / "fixtures.db"), set()
    listed = "select name from sqlite_master where type in ('table', 'view')"
    for row in fetch_rows(tmp_path / "fixtures.db", listed):
        base = f"/fixtures/{tilde_encode(row['name'])}/-/pca"
        page, summary = await site.get(base), await site.get(f"{base}.json")
        assert page.status_code == summary.status_code, base
        if summary.status_code == 200:
            reports.add(row["name"])
        elif summary.status_code == 403:  # Datasette itself hides a search index's inner tables
            assert (await site.get(base.removesuffix("/-/pca"))).status_code == 403, base
        else:
            assert summary.json()["code"] in ("too_few_columns", "too_few_rows", "no_rows"), base
    assert "sortable" in reports
