"""Saving through Datasette: the form, the JSON, and what is refused."""

import asyncio
import html
import json
import random
import re
from urllib.parse import unquote_plus

import numpy as np
import pytest
from datasette.utils import tilde_encode
from saving_support import (
    ROWS,
    compute_svd_scores,
    dump_database,
    list_schema_names,
    to_score_matrix,
)
from support import (
    IS_V1,
    REFERENCE,
    ROOT_ACTOR,
    Site,
    add_table,
    fetch_rows,
    quote_identifier,
    run_sql,
)

SAVE = "/data/iris/-/pca/save"
IRIS = json.loads((REFERENCE / "iris.json").read_text())["individuals"]


async def assert_refused(site, data, url, status, code, actor=ROOT_ACTOR, **body):
    before = dump_database(data)
    response = await site.post(url, actor, json=body)
    assert (response.status_code, response.json()["code"]) == (status, code)
    assert dump_database(data) == before


@pytest.mark.parametrize("kind", ["table", "view"])
async def test_json_saves_factominers_scores(site, data, kind):
    response = await site.post(SAVE, ROOT_ACTOR, json={"as": kind})
    assert response.status_code == 201
    url = "http://localhost/data/iris_pca"
    assert response.json() == {"ok": True, "table": "iris_pca", "rows": 150, "url": url}
    saved = to_score_matrix(fetch_rows(data, "select * from iris_pca"), 4)
    expected = np.array([row["coord"] for row in IRIS])
    assert saved[[row["row"] - 1 for row in IRIS]] == pytest.approx(expected, abs=1e-9)
    assert fetch_rows(data, "select type from sqlite_master where name = 'iris_pca'") == [
        {"type": kind}
    ]


@pytest.mark.parametrize("filters", ["Species=setosa", "_where=rowid+%3c+60&_sup_where=rowid<4"])
async def test_table_view_formula_and_json_agree(site, data, filters):
    base = "/data/iris/-/pca"
    for kind in ("table", "view"):
        await site.post(f"{SAVE}?{filters}", ROOT_ACTOR, json={"table": kind, "as": kind})
    rows = (await site.get_json(f"{base}/scores.json?{filters}"))["rows"]
    expected = [pytest.approx({k: v for k, v in r.items() if k != "rowid"}, abs=1e-9) for r in rows]
    formula = (await site.get(f"{base}.sql?{filters}")).text
    for sql in ('select * from "table"', 'select * from "view"', formula):
        assert fetch_rows(data, sql) == expected


async def test_a_search_is_saved_in_a_view_that_runs_without_datasette(site, data):
    run_sql(
        data,
        """
        create virtual table iris_fts using fts5(Species, content="iris");
        insert into iris_fts (iris_fts) values ('rebuild');
        """,
    )
    await site.post(f"{SAVE}?_search=setosa", ROOT_ACTOR, json={"as": "view"})
    assert fetch_rows(data, "select Species, count(*) as n from iris_pca group by 1") == [
        {"Species": "setosa", "n": 50}
    ]


async def test_queries_are_saved_with_their_parameters(data):
    sql = "select * from iris where Species = :kind"
    queries = {"one": sql, "quiet": {"sql": sql, "hide_sql": True}}
    site = Site(data, config={"databases": {"data": {"queries": queries}}})
    for base, name in (
        (f"/data/-/pca/save?sql={sql}&", "query_pca"),
        ("/data/one/-/pca/save?", "one_pca"),
        ("/data/quiet/-/pca/save?", "quiet_pca"),
    ):
        saved = (await site.post(f"{base}kind=setosa", ROOT_ACTOR, json={})).json()
        assert (saved["table"], saved["rows"]) == (name, 50)
        assert (await site.post(f"/data/{name}/-/pca/refresh", ROOT_ACTOR, json={})).json() == saved
    assert "where Species" not in (await site.get("/data/quiet_pca")).text
    view = {"table": "live", "as": "view"}
    await assert_refused(
        site, data, "/data/quiet/-/pca/save?kind=setosa", 403, "hidden_sql", **view
    )
    await assert_refused(site, data, SAVE, 409, "name_taken", table="one")


async def test_the_form_saves_and_redirects_to_the_table(data):
    site = Site(data, settings={"base_url": "/site/"})
    page = (await site.get("/data/iris/-/pca?Species=setosa", ROOT_ACTOR)).text
    action = html.unescape(re.search(r'id="acp-save".*?action="(.*?)"', page)[1])
    assert action == "/site/data/iris/-/pca/save?Species=setosa"
    form = {"table": "é x/y", "as": "table", "loadings": "1"}
    response = await site.post(action.removeprefix("/site"), ROOT_ACTOR, data=form)
    assert (response.status_code, response.headers["location"]) == (302, "/site/data/~C3~A9+x~2Fy")
    [(message, _level)] = site.ds.unsign(response.cookies["ds_messages"], "messages")
    assert message == "Saved the scores of 50 rows as “é x/y”."
    assert {"é x/y", "é x/y_loadings"} <= list_schema_names(data)


async def test_a_saver_who_may_not_see_new_tables_returns_to_the_report(data):
    only_iris = {"allow": False, "tables": {"iris": {"allow": True}}}
    site = Site(data, config={"databases": {"data": only_iris}}, plugin={"allow_save": True})
    response = await site.post(SAVE, {"id": "analyst"}, data={})
    assert response.headers["location"] == "/data/iris/-/pca"
    assert "iris_pca" in list_schema_names(data)


async def test_a_refused_form_comes_back_filled_in(site):
    run_sql(site.ds.databases["data"].path, 'create table "<b>mine" (a)')
    form = {"table": "<b>mine", "as": "view", "replace": "1"}
    response = await site.post(SAVE, ROOT_ACTOR, data=form)
    assert response.status_code == 409
    assert "The name “&lt;b&gt;mine” is taken" in response.text
    for part in ('value="&lt;b&gt;mine"', '"view" selected', '"replace" value="1" checked'):
        assert part in response.text
    assert response.headers["x-frame-options"] == "DENY"


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ({"table": "a]b"}, "bad_name"),
        ({"table": ""}, "bad_name"),
        ({"table": 3}, "bad_body"),
        ({"as": "index"}, "bad_option"),
        ({"replace": "perhaps"}, "bad_option"),
        ({"loadings": {}}, "bad_option"),
        ({"_scale": 0}, "bad_body"),
    ],
)
async def test_bad_fields_are_assert_refused(site, data, body, code):
    await assert_refused(site, data, SAVE, 400, code, **body)


@pytest.mark.parametrize(
    "content", [b"[]", b"{", b"\xff\xfe", b'{"table": "\\ud800"}', b'{"\\ud800": 1}', b"table=%00"]
)
@pytest.mark.parametrize("kind", ["application/json", "application/x-www-form-urlencoded"])
async def test_a_malformed_body_saves_nothing(site, data, content, kind):
    before = dump_database(data)
    response = await site.post(SAVE, ROOT_ACTOR, content=content, headers={"content-type": kind})
    assert response.status_code == 400
    assert dump_database(data) == before


def make_random_name(generator):
    pieces = [*"aB é\"'`[/%.?#&:*;\\-", "pc1", "z_a", "rowid", "*/", "--", "<b>", "from ", "t."]
    return "".join(generator.choices(pieces, k=generator.randint(1, 4)))


@pytest.mark.parametrize("seed", range(10))
async def test_any_names_are_saved_shown_refreshed_and_deleted(tmp_path, seed):
    generator = random.Random(seed)
    key, *measures = columns = [
        make_random_name(generator) + suffix for suffix in ("", "1", "2", "3")
    ]
    table, name = f"{make_random_name(generator)}s", f"n{make_random_name(generator)}n"
    kind, keyed = generator.choice(["table", "view"]), generator.choice(["", "primary key"])
    definition = (
        f"({quote_identifier(key)} text {keyed}, {', '.join(map(quote_identifier, measures))})"
    )
    rows = [[f"k{index:02}", *row] for index, row in enumerate(ROWS.tolist())]
    path = add_table(tmp_path / "data.db", table, columns, rows, definition)
    site, before = Site(path), list_schema_names(path)
    url = f"/data/{tilde_encode(table)}/-/pca/save"
    saved = await site.post(url, ROOT_ACTOR, json={"table": name, "as": kind, "loadings": True})
    assert saved.status_code == 201, saved.text
    base = f"/data/{tilde_encode(name)}"
    assert (await site.post(f"{base}/-/pca/refresh", ROOT_ACTOR, json={})).status_code == 200
    scores = to_score_matrix(fetch_rows(path, f"select * from {quote_identifier(name)}"))
    assert scores == pytest.approx(compute_svd_scores(ROWS), abs=1e-9)
    page = (await site.get(base)).text
    sql = unquote_plus(html.unescape(re.search(r'sql=([^"]*)">(Join|Rank)', page)[1]))
    assert len(fetch_rows(path, sql)) == len(ROWS)
    assert (await site.post(f"{base}/-/pca/delete", ROOT_ACTOR, json={})).status_code == 200
    assert list_schema_names(path) == before


async def test_a_view_is_a_source(tmp_path):
    rows = [[index * 3, *row] for index, row in enumerate(ROWS.tolist())]
    path = add_table(tmp_path / "data.db", "t", "kabc", rows, "(k integer primary key, a, b, c)")
    run_sql(path, "create view v as select * from t where k < 60")
    for kind in ("table", "view"):
        url = "/data/v/-/pca/save?_exclude=k&_sup_where=k>50"
        await Site(path).post(url, ROOT_ACTOR, json={"table": kind, "as": kind})
        joined = fetch_rows(
            path, f'select * from t join "{kind}" using (k) where not supplementary'
        )
        assert to_score_matrix(joined) == pytest.approx(compute_svd_scores(ROWS[:17]), abs=1e-9)


async def test_only_post_writes(site, data):
    assert (await site.get(SAVE, ROOT_ACTOR)).status_code == 405
    assert "iris_pca" not in list_schema_names(data)


async def test_extras_are_saved_in_a_table_but_not_in_a_view(site, data):
    await assert_refused(
        site, data, f"{SAVE}?_extra=quality", 400, "not_expressible", **{"as": "view"}
    )
    await site.post(f"{SAVE}?_extra=quality&_clusters=3", ROOT_ACTOR, json={})
    assert (await site.post("/data/iris_pca/-/pca/refresh", ROOT_ACTOR, json={})).json()["ok"]
    rows = fetch_rows(data, "select * from iris_pca")
    assert rows[0]["pc1_cos2"] == pytest.approx(IRIS[0]["cos2"][0], abs=1e-9)
    assert {row["cluster"] for row in rows} == {1, 2, 3}


async def test_a_denied_save_shows_the_reason_and_the_csv_link(data):
    for site, actor, code, expected_text in (
        (Site(data), {"id": "visitor"}, "forbidden", "needs the acp-save permission"),
        (Site(immutables=[str(data)]), ROOT_ACTOR, "read_only", "This database is read-only"),
    ):
        await assert_refused(site, data, SAVE, 403, code, actor)
        page = (await site.get("/data/iris/-/pca", actor)).text
        assert re.search(rf'id="acp-save">[^<]*{expected_text}[^<]*<a href="[^"]*scores\.csv', page)


async def test_an_in_memory_database_takes_a_save():
    site = Site(memory=True)
    db = site.ds.add_memory_database("acp_scratch")
    await db.execute_write_script(
        "create table t (a, b); insert into t values (1.5, 2), (2.5, 7), (0.5, 3), (4.5, 5)"
    )
    assert (await site.post("/acp_scratch/t/-/pca/save", ROOT_ACTOR, json={})).json()["rows"] == 4
    response = await site.post("/_memory/-/pca/save?sql=select 1", ROOT_ACTOR, json={})
    assert response.json()["code"] == "read_only"


async def test_one_of_concurrent_saves_to_one_name_succeeds(site, data):
    species = ["setosa", "versicolor", "virginica"]
    await site.ds.invoke_startup()
    posts = [site.post(f"{SAVE}?Species={name}", ROOT_ACTOR, json={}) for name in species]
    statuses = [response.status_code for response in await asyncio.gather(*posts)]
    assert sorted(statuses) == [201, 409, 409]
    winner = species[statuses.index(201)]
    assert fetch_rows(data, "select distinct Species from iris_pca") == [{"Species": winner}]
    assert len(fetch_rows(data, "select * from _acp_analyses")) == 1


@pytest.mark.skipif(not IS_V1, reason="Datasette 0.65 has no events")
async def test_events_are_emitted(site):
    seen = []

    async def record_event(event):
        seen.append((event.name, event.table, getattr(event, "num_rows", None)))

    site.ds.track_event = record_event
    await site.post(SAVE, ROOT_ACTOR, json={"loadings": True})
    await site.post("/data/iris_pca/-/pca/delete", ROOT_ACTOR, json={})
    assert seen == [
        ("create-table", "iris_pca", None),
        ("insert-rows", "iris_pca", 150),
        ("create-table", "iris_pca_loadings", None),
        ("insert-rows", "iris_pca_loadings", 4),
        ("drop-table", "iris_pca", None),
        ("drop-table", "iris_pca_loadings", None),
    ]
