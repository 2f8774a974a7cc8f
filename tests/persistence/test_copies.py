"""Saved scores show no value that their source has stopped showing, and name no actor."""

import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner
from datasette.cli import cli
from datasette.utils import actor_matches_allow
from hypothesis import given
from hypothesis import strategies as st
from saving_support import ROWS
from support import ROOT_ACTOR, Site, add_table, run_sql

from datasette_acp.persistence.readers import hash_readers, is_reader

ANALYST = {"id": "analyst"}
SECRET = "person-7"
PAGES = ("", ".json", ".csv", "/7", "/7.json", "?_facet=name", "/-/pca/scores.json", "/-/pca/row/7")


@pytest.fixture
def path(tmp_path):
    rows = [[f"person-{n}", f"mail-{n}", 1, *row] for n, row in enumerate(ROWS.tolist(), 1)]
    path = add_table(tmp_path / "data.db", "people", ["name", "email", "listed", *"xyz"], rows)
    run_sql(
        path,
        "create view listing as select name, x, y, z from people where listed = 1;"
        "create table keyless as select name, email, x, y, z from people;"
        "create table keyed (name text primary key, x, y, z);"
        "insert into keyed select * from listing",
    )
    return path


def make_site(path, allow_sql=False, people=ANALYST):
    database = {
        "tables": {"people": {"allow": people}},
        "queries": {"stored": "select name, x, y, z from people where listed = 1"},
    }
    config = {"allow_sql": allow_sql, "databases": {"data": database}}
    return Site(path, config=config, plugin={"allow_save": ANALYST})


async def save_scores(site, source, query="", **body):
    url = f"/data/{source}/-/pca/save{query}"
    response = await site.post(url, ANALYST, json={"table": "scores", **body})
    assert response.status_code == 201, response.text


async def get_status(site, table="scores", actor=None):
    return (await site.get(f"/data/{table}", actor)).status_code


@pytest.mark.parametrize(
    ("source", "change"),
    [
        ("listing", f"update people set listed = 0 where name = '{SECRET}'"),
        ("stored", f"update people set listed = 0 where name = '{SECRET}'"),
        ("keyless", f"delete from keyless where name = '{SECRET}'"),
        ("keyless", f"update keyless set name = 'redacted' where name = '{SECRET}'"),
        ("keyless", "alter table keyless drop name"),
        ("keyed", f"delete from keyed where name = '{SECRET}'"),
    ],
)
async def test_scores_are_denied_until_a_refresh_removes_the_withdrawn_values(path, source, change):
    site = make_site(path)
    await save_scores(site, source)
    assert SECRET in (await site.get("/data/scores")).text
    run_sql(path, change)
    for page in PAGES:
        for actor in (None, ANALYST):
            response = await site.get(f"/data/scores{page}", actor)
            assert response.status_code == 403 and SECRET not in response.text, page
    assert await get_status(site, "_acp_analyses") == 403
    assert 'href="/data/scores/-/pca/refresh"' in (await site.get("/data/scores", ANALYST)).text
    assert (await site.get("/data/scores/-/pca/refresh", ANALYST)).status_code == 200
    assert (await site.post("/data/scores/-/pca/refresh", ANALYST, json={})).status_code == 200
    response = await site.get("/data/scores")
    assert response.status_code == 200 and SECRET not in response.text


async def test_additions_to_the_source_or_the_scores_deny_nothing(path):
    site = make_site(path)
    run_sql(path, "alter table keyless add pc1 default 'clash'")
    await save_scores(site, "keyless")
    run_sql(
        path,
        "insert into keyless (name, x, y, z) values ('new', 1, 2, 3);"
        "alter table keyless add extra; alter table scores add note default 'mine'",
    )
    assert await get_status(site) == 200


async def test_a_saver_who_may_execute_sql_still_reads_stale_scores(path):
    site = make_site(path, allow_sql=True)
    await save_scores(site, "keyless")
    run_sql(path, "delete from keyless where rowid = 7")
    assert [await get_status(site, actor=actor) for actor in (None, ANALYST)] == [403, 200]


async def test_scores_of_stale_scores_and_their_search_index_are_denied(path):
    site = make_site(path)
    await save_scores(site, "keyless")
    await save_scores(site, "scores", table="child")
    run_sql(
        path,
        'create virtual table finder using fts5(name, content="scores");'
        "insert into finder (finder) values ('rebuild'); delete from keyless where rowid = 7",
    )
    assert [await get_status(site, table) for table in ("finder", "child")] == [403, 403]
    assert (await site.post("/data/scores/-/pca/save", ANALYST, json={})).status_code == 403


async def test_copies_of_a_dropped_public_source_are_denied(path):
    site = make_site(path)
    await save_scores(site, "keyless")
    run_sql(path, "drop table keyless; alter table people drop email")
    assert [await get_status(site, actor=actor) for actor in (None, ROOT_ACTOR)] == [403, 200]


async def test_a_view_does_not_keep_a_withdrawn_row_in_its_definition(path):
    site = make_site(path)
    await save_scores(site, "listing", "?_sup_row=7", **{"as": "view"})
    run_sql(path, "update people set listed = 0 where name = 'person-8'")
    assert await get_status(site) == 200
    run_sql(path, f"update people set listed = 0 where name = '{SECRET}'")
    assert [await get_status(site, table) for table in ("scores", "_acp_analyses")] == [403, 403]


@pytest.mark.parametrize("change", ["drop table people", "alter table people rename to moved"])
async def test_a_cli_save_is_denied_once_its_source_is_dropped(path, change):
    run_sql(path, "drop view listing")
    result = CliRunner().invoke(cli, ["acp", str(path), "people", "--save", "scores", "--loadings"])
    assert result.exit_code == 0, result.output
    assert await get_status(make_site(path), actor=ANALYST) == 200
    run_sql(path, change)
    site = Site(path)
    for table in ("scores", "scores_loadings", "_acp_analyses"):
        assert [await get_status(site, table, actor) for actor in (None, ROOT_ACTOR)] == [403, 200]


async def test_the_database_names_no_actor(path):
    await save_scores(
        make_site(path, people={"id": ["analyst", "auditor"]}), "people", loadings=True
    )
    assert await get_status(Site(path)) == 200
    with closing(sqlite3.connect(path)) as connection:
        contents = "".join(connection.iterdump())
    assert "analyst" not in contents and "auditor" not in contents
    run_sql(path, "drop view listing; drop table people")
    actors = ({"id": "auditor"}, {"id": "other"})
    assert [await get_status(Site(path), actor=actor) for actor in actors] == [200, 403]


async def test_denied_scores_are_not_named_after_their_source_is_renamed(path):
    private = {"allow_sql": False, "databases": {"data": {"tables": {"keyed": {"allow": ANALYST}}}}}
    site = Site(path, config=private, plugin={"allow_save": ANALYST})
    await save_scores(site, "keyed", table="hush")
    run_sql(path, "alter table keyed rename to moved")
    for url in ("/data.json", "/data", "/", f"/data/moved/{SECRET}"):
        response = await site.get(url)
        assert response.status_code == 200 and "hush" not in response.text, url


VALUES = st.sampled_from(["a", "b", "*", 1, "1"])
BLOCKS = st.dictionaries(st.sampled_from(["id", "role"]), VALUES | st.lists(VALUES, max_size=2))


@given(BLOCKS, st.none() | BLOCKS)
def test_hashed_readers_match_as_datasette_does(allow, actor):
    digests = hash_readers("salt", allow, None)
    assert is_reader("salt", digests, actor) == actor_matches_allow(actor, allow)


async def test_transposed_scores_and_loadings_are_denied_once_a_row_label_is_withdrawn(path):
    site, tables = make_site(path), ("scores", "scores_loadings")
    await save_scores(site, "listing", "?_transpose=1", loadings=True)
    assert SECRET in (await site.get("/data/scores_loadings")).text
    run_sql(path, f"update people set listed = 0 where name = '{SECRET}'")
    assert [await get_status(site, table) for table in tables] == [403, 403]
    assert (await site.post("/data/scores/-/pca/refresh", ANALYST, json={})).status_code == 200
    response = await site.get("/data/scores_loadings")
    assert response.status_code == 200 and SECRET not in response.text
