"""Filters that are evaluated once, after which the table is read in place."""

import sqlite3
from contextlib import closing
from functools import partial

import pytest
from filter_support import OwnRows, assert_same_document, serve_matching_rows, write_filter_table
from plugins import Statements, register_plugin
from reading_support import assert_analyses
from support import Site, fetch_rows, run_sql

from datasette_acp.sources import dataset, row_mask
from datasette_acp.sources.source import Database, Source

URL = "/data/t/-/pca.json?_exclude=owner&"
SEARCH_INDEX = """
create virtual table t_fts using fts5 (kind, content="t", content_rowid="id");
insert into t_fts (t_fts) values ('rebuild');
"""


@pytest.fixture
def path(tmp_path):
    return write_filter_table(tmp_path)


def count_snapshots(plugin):
    return sum(sql.startswith("create temp table") for sql in plugin.statements)


@pytest.mark.parametrize(
    ("query", "condition", "is_in_place"),
    [
        ("_where=a > 50 or b < 40", "a > 50 or b < 40", True),
        ("_where=abs(a) > 50 or b < 40", "a > 50 or b < 40", True),
        ("_where=id > 60000 -- comment", "id > 60000", True),
        ("_search=red&a__gt=45", "kind = 'red' and a > 45", True),
        ("_where=a > 60", "a > 60", False),
        ("kind=blue", "kind = 'blue'", False),
    ],
)
async def test_a_filter_equals_a_table_of_its_rows(path, query, condition, is_in_place):
    run_sql(path, SEARCH_INDEX)
    expected = await serve_matching_rows(path, condition).get_json(URL)
    with register_plugin(Statements()) as plugin:
        actual = await Site(path, plugin={"workers": 0}).get_json(URL + query)
    assert_same_document(actual, expected)
    assert (count_snapshots(plugin) == 0) == is_in_place


@pytest.mark.parametrize("where", ["", "c > 48"])
async def test_workers_read_selected_and_marked_rows(path, where):
    query = f"_where={where}&" * bool(where) + "_sup_where=b > 55&_column=a&_column=c&_column=d"
    summary = await Site(path, plugin={"workers": 2}).get_json(f"/data/t/-/pca.json?{query}")
    rows = fetch_rows(path, f"select a, c, d, b > 55 as is_marked from t where {where or 1}")
    assert_analyses(summary, [[r["a"], r["c"], r["d"]] for r in rows if not r["is_marked"]])
    assert summary["rows"]["supplementary"] == sum(bool(row["is_marked"]) for row in rows)


async def test_rows_are_selected_in_chunks_by_two_threads(path, monkeypatch):
    monkeypatch.setattr(row_mask, "CHUNK_ROWIDS", 9973)
    monkeypatch.setattr(row_mask, "MAX_SERIAL_ROWIDS", 1000)
    actual = await Site(path, plugin={"workers": 0}).get_json(URL + "_where=abs(a) > 50")
    assert_same_document(actual, await serve_matching_rows(path, "a > 50").get_json(URL))


@pytest.mark.parametrize(
    ("where", "is_cheap"),
    [
        ("a > 50 and (kind in ('red', 'blue') or b * 2 between c and d)", True),
        ("kind like '%e%'", False),
        ("kind || kind != ''", False),
        ("id in (select id from t)", False),
        ("exists (select 1 from t as other where other.a + t.a < 0)", False),
        ("id in t_ids", False),
        (" or ".join(["a > 50"] * 30), False),
    ],
)
def test_only_a_short_expression_of_the_row_is_spared_the_sql_time_limit(path, where, is_cheap):
    run_sql(path, "create table t_ids as select id from t limit 3")
    with closing(sqlite3.connect(path)) as connection:
        source = Source("t", where=where, plain_where=False)
        assert row_mask.is_cheap_filter(connection, source) == is_cheap


async def test_rows_hidden_by_a_plugin_stay_hidden(path):
    expected_site = serve_matching_rows(path, "owner = 1")
    (hidden,) = fetch_rows(path, "select min(id) as id from t where owner = 2 and id > 0")
    actor = {"id": "visitor", "owner": 1}
    # The mark overflows on any hidden row.
    query = "_sup_where=abs(-9223372036854775806 - owner) and a > 55"
    with register_plugin(OwnRows()):
        site = Site(path, plugin={"workers": 0})
        assert_same_document(
            await site.get_json(URL + query, actor), await expected_site.get_json(URL + query)
        )
        await site.get_json(f"/data/t/-/pca/row/{hidden['id']}.json", actor, status=404)


async def test_selecting_rows_is_under_the_sql_time_limit(path, monkeypatch):
    monkeypatch.setattr(row_mask, "MAX_SERIAL_ROWIDS", 1000)
    endless = "with n(i) as (select id union all select i - 1 from n) select max(i) from n"
    site = Site(path, plugin={"workers": 0}, settings={"sql_time_limit_ms": 200})
    for query in (f"_where=id < 80000 or ({endless})", f"_sup_where=({endless})"):
        assert "sql_time_limit" in str(await site.get_json(URL + query, status=400))


@pytest.mark.parametrize(
    ("function", "where"), [("resolve_small_filter", "a > 60"), ("select_row_mask", "abs(a) > 50")]
)
def test_rowids_selected_before_a_write_are_not_used(path, monkeypatch, function, where):
    select_rows = getattr(dataset, function)

    def select_then_write(*arguments):
        selection = select_rows(*arguments)
        run_sql(path, "update t set a = 0 where id % 2")
        return selection

    monkeypatch.setattr(dataset, function, select_then_write)
    database = Database(partial(sqlite3.connect, path), str(path), path.as_uri())
    rows = dataset.Dataset(database, Source("t", where=where, plain_where=False), 10**9)
    assert rows.count_rows() == len(fetch_rows(path, f"select 1 from t where {where}"))
    rows.connection.close()
