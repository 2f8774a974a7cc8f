"""Saved scores and their record are never more visible than their source, whatever happens next."""

import asyncio
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
import sqlite_utils
from datasette import Response, hookimpl
from datasette.filters import FilterArguments
from plugins import register_plugin
from saving_support import ROWS, list_schema_names, save_scores
from support import IS_V1, Site, add_table, run_sql

from datasette_acp.web import compat

OWNER, COLLEAGUE, OUTSIDER = {"id": "owner"}, {"id": "colleague"}, {"id": "outsider"}
STAFF = {"id": ["owner", "colleague"]}


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "data.db"
    rows = [[index, *row] for index, row in enumerate(ROWS.tolist(), 1)]
    add_table(path, "t", ["id", *"abc"], rows, "(id integer primary key, a, b, c)")
    return add_table(path, "keyless", "xyz", ROWS.tolist())


def make_site(path, *private, **database):
    tables = {name: {"allow": STAFF} for name in private}
    config = {"databases": {"data": {"tables": tables, **database}}}
    return Site(path, config=config, plugin={"allow_save": OWNER})


async def post_save(site, source, **body):
    response = await site.post(f"/data/{source}/-/pca/save", OWNER, json={"table": "s", **body})
    assert response.status_code == 201, response.text


async def list_readers(site, *tables):
    """Who can read these tables, which must all agree, as must the database's listing."""
    actual = set()
    for actor in (OWNER, COLLEAGUE, OUTSIDER):
        statuses = {(await site.get(f"/data/{t}.json", actor)).status_code for t in tables}
        assert statuses in ({200}, {403}), (actor, statuses)
        if statuses == {200}:
            actual.add(actor["id"])
        else:
            listing = (await site.get("/data", actor)).text
            assert not any(f'href="/data/{table}"' in listing for table in tables)
    return actual


ONLY_STAFF, EVERYONE = {"owner", "colleague"}, {"owner", "colleague", "outsider"}
ALL_SAVED = ("s", "s_loadings", "_acp_analyses")


@pytest.mark.parametrize(
    ("source", "kind"), [("t", "table"), ("t", "view"), ("keyless", "table"), ("keyless", "view")]
)
async def test_scores_follow_their_source_through_a_rename(path, source, kind):
    site = make_site(path)
    await post_save(site, source, loadings=True, **{"as": kind})
    assert await list_readers(site, *ALL_SAVED) == EVERYONE
    site = make_site(path, source)
    assert await list_readers(site, *ALL_SAVED) == ONLY_STAFF
    run_sql(path, f"alter table {source} rename to moved")
    assert await list_readers(site, *ALL_SAVED) == ONLY_STAFF
    assert await list_readers(make_site(path, "moved"), *ALL_SAVED) == ONLY_STAFF
    assert await list_readers(make_site(path), *ALL_SAVED) == EVERYONE


@pytest.mark.parametrize("kind", ["table", "view"])
async def test_a_new_table_under_the_old_name_does_not_stand_in_for_the_source(path, kind):
    await post_save(make_site(path, "t"), "t", loadings=True, **{"as": kind})
    run_sql(path, "alter table t rename to archive; create table t (id, a, b, c)")
    assert await list_readers(make_site(path, "archive"), *ALL_SAVED) == ONLY_STAFF


@pytest.mark.parametrize("later_sql", ["", "create table t (other, things)"])
@pytest.mark.parametrize("level", ["table", "database"])
async def test_a_dropped_source_leaves_scores_as_restricted_as_they_were(path, level, later_sql):
    await post_save(make_site(path, "t") if level == "table" else make_site(path, allow=STAFF), "t")
    run_sql(path, f"drop table t; {later_sql}")
    assert await list_readers(make_site(path), "s", "_acp_analyses") == ONLY_STAFF


async def test_scores_do_not_become_their_own_source(path):
    await post_save(make_site(path, "keyless"), "keyless")
    run_sql(path, "drop table keyless; alter table s rename to keyless")
    assert await list_readers(make_site(path), "keyless") == ONLY_STAFF


async def test_a_dropped_public_source_leaves_scores_public(path):
    site = make_site(path)
    await post_save(site, "t")
    run_sql(path, "drop table t")
    assert await list_readers(site, "s", "_acp_analyses") == EVERYONE


@pytest.mark.parametrize(
    "change",
    [
        "alter table s rename to later",
        "alter table s drop pc1; alter table s rename to later",
        "drop table _acp_analyses; alter table s rename to later",
        "alter table _acp_analyses rename to later",
        "drop table s; alter table _acp_analyses rename to later",
        "alter table _acp_analyses drop needs; alter table _acp_analyses rename to later",
    ],
)
async def test_changing_the_scores_or_the_record_exposes_nothing(path, change):
    site = make_site(path, "t")
    await post_save(site, "t")
    assert await list_readers(site, "s") == ONLY_STAFF
    run_sql(path, change)
    assert await list_readers(site, "later") == (set() if "drop needs" in change else ONLY_STAFF)


async def test_rebuilt_or_copied_scores_stay_private(path):
    site = make_site(path, "t")
    await post_save(site, "t")
    with closing(sqlite_utils.Database(path)) as database:
        database["s"].transform(rename={"pc1": "size"}, drop_foreign_keys=["id"])
        database["_acp_analyses"].transform(column_order=["name"])
        (definition,) = database.execute(
            "select sql from sqlite_master where name = 's'"
        ).fetchone()
        database.execute(definition.replace('"s"', '"copy"', 1))
    assert await list_readers(site, "s", "copy", "_acp_analyses") == ONLY_STAFF


async def test_a_later_table_of_the_same_name_is_not_hidden(path):
    site = make_site(path, "t")
    await post_save(site, "t")
    run_sql(path, "drop table s; create table s (mine)")
    assert await list_readers(site, "s") == EVERYONE


async def test_an_allow_block_on_the_scores_can_only_narrow(path):
    await post_save(make_site(path), "t")
    wider = {"t": {"allow": STAFF}, "s": {"allow": True}}
    assert await list_readers(make_site(path, tables=wider), "s") == ONLY_STAFF
    site = make_site(path, tables={"s": {"allow": COLLEAGUE}})
    assert await list_readers(site, "s", "_acp_analyses") == {"colleague"}
    second_save = await site.post("/data/t/-/pca/save", OWNER, json={"table": "s", "replace": True})
    assert second_save.status_code == 403
    run_sql(path, "alter table s add hush")
    second_save = await site.post("/data/t/-/pca/save", OWNER, json={"table": "s", "replace": True})
    assert second_save.status_code == 403 and "hush" not in second_save.text


async def test_scores_of_scores_stay_private_even_without_their_parent(path):
    site = make_site(path, "t")
    for source, name in (("t", "z"), ("z", "m"), ("m", "a")):
        await post_save(site, source, table=name)
    assert await list_readers(site, "z", "m", "a") == ONLY_STAFF
    run_sql(path, "drop table z; drop table m")
    assert await list_readers(site, "a") == ONLY_STAFF


async def test_the_record_is_hidden_unless_every_source_is_visible(path):
    site = make_site(path, "t")
    await post_save(site, "keyless", table="open")
    await post_save(site, "t")
    assert await list_readers(site, "open") == EVERYONE
    assert await list_readers(site, "_acp_analyses") == ONLY_STAFF
    await site.post("/data/s/-/pca/delete", OWNER, json={})
    assert await list_readers(site, "_acp_analyses") == EVERYONE


async def test_among_many_saved_tables_only_the_private_ones_are_hidden(path):
    for index in range(4):
        save_scores(path, "keyless", f"open{index}")
    save_scores(path, "t", "s")
    site = make_site(path, "t")
    assert await list_readers(site, "open0", "open3") == EVERYONE
    assert await list_readers(site, "s", "_acp_analyses") == ONLY_STAFF


async def test_scores_saved_from_the_shell_are_protected_at_once(path):
    site = make_site(path, "t")
    assert (await site.get("/data")).status_code == 200
    save_scores(path, "t", "s")
    assert await list_readers(site, "s") == ONLY_STAFF


async def test_scores_of_a_removed_stored_query_stay_restricted(path):
    await post_save(make_site(path, queries={"q": {"sql": "select * from t", "allow": STAFF}}), "q")
    assert await list_readers(make_site(path), "s") == ONLY_STAFF


async def test_a_query_rewritten_for_the_public_does_not_open_its_old_scores(path):
    await post_save(make_site(path, queries={"q": {"sql": "select * from t", "allow": STAFF}}), "q")
    assert await list_readers(make_site(path, queries={"q": "select * from t"}), "s") == EVERYONE
    site = make_site(path, queries={"q": "select a, b from t"})
    assert await list_readers(site, "s", "_acp_analyses") == ONLY_STAFF
    await site.post("/data/q/-/pca/save", OWNER, json={"table": "s", "replace": True})
    assert await list_readers(site, "s", "_acp_analyses") == EVERYONE


async def test_a_view_rewritten_for_the_public_does_not_open_its_old_scores(path):
    run_sql(path, "create view v as select * from t")
    await post_save(make_site(path, "t", "v"), "v")
    assert await list_readers(make_site(path, "t"), "s") == EVERYONE
    run_sql(path, "drop view v; create view v as select * from t where id > 20")
    assert await list_readers(make_site(path, "t"), "s", "_acp_analyses") == ONLY_STAFF


@pytest.mark.skipif(not IS_V1, reason="visitors store queries on Datasette 1.0 only")
async def test_scores_of_a_visitors_private_query_stay_theirs_once_it_is_removed(path):
    site = make_site(path, allow=STAFF)
    await site.ds.invoke_startup()
    await site.ds.add_query("data", "q", "select * from t", is_private=True, owner_id="owner")
    await post_save(site, "q")
    assert await list_readers(site, "s") == {"owner"}
    await site.ds.remove_query("data", "q")
    assert await list_readers(site, "s") == {"owner"}


async def test_a_public_rows_page_does_not_disclose_a_private_filter(path):
    run_sql(path, "create table ill as select id as who from t where id < 10")
    site = make_site(path, "ill")
    url = "/data/t/-/pca/save?_where=id in (select who from ill)"
    assert (await site.post(url, OWNER, json={"table": "hush"})).status_code == 201
    assert "hush" not in (await site.get("/data/t/1", OUTSIDER)).text


@pytest.mark.skipif(not IS_V1, reason="Datasette 0.65 cannot serve such a configuration")
async def test_a_name_that_yaml_reads_as_a_number(path):
    await post_save(make_site(path, tables={2020: {"sort": "a"}, "t": {"allow": STAFF}}), "t")


async def test_a_marker_from_a_later_format_hides_the_table(path):
    marker = '/* datasette-acp:scores:ab {"format":99,"needs":[{"kind":"table","name":"t"}]} */'
    run_sql(path, f"create table s (pc1 default (null {marker}))")
    site = make_site(path)
    assert await list_readers(site, "s") == set()
    assert (await site.get("/data/s", {"id": "root"})).status_code == 200


class OutsidersSeeSomeRows:
    __name__ = "OutsidersSeeSomeRows"

    @hookimpl
    def filters_from_request(self, request, table):
        if table == "t" and request.actor == OUTSIDER:
            return FilterArguments(["id < 10"])


async def test_rows_narrowed_for_one_visitor_are_neither_saved_nor_widened(path):
    site = Site(path, plugin={"allow_save": True})
    with register_plugin(OutsidersSeeSomeRows()):
        response = await site.post("/data/t/-/pca/save", OUTSIDER, json={})
        assert (response.status_code, response.json()["code"]) == (403, "personal_rows")
        await post_save(site, "t")
        for url in ("/data/s", "/data/s.json", "/data/s/-/pca.json"):
            assert (await site.get(url, OWNER)).status_code == 200
            assert (await site.get(url, OUTSIDER)).status_code == 403, url


async def test_a_query_that_depends_on_the_visitor_is_not_saved(path):
    site = make_site(path, queries={"q": "select * from t where :_actor_id = 'owner'"})
    assert (await site.post("/data/q/-/pca/save", OWNER, json={})).json()["code"] == "personal_rows"
    assert list_schema_names(path) == {"t", "keyless"}


async def test_a_locked_database_does_not_hold_up_another(path, tmp_path):
    other = add_table(tmp_path / "other.db", "t", "abc", ROWS.tolist())
    save_scores(path, "t", "s")
    site = Site(path, other)
    assert (await site.get("/other/t/-/pca.json")).status_code == 200
    with closing(sqlite3.connect(path)) as writer:
        writer.execute("begin exclusive")
        site.ds.databases["data"].execute_fn = None  # any use of it would wait, and now fails
        assert (await site.get("/other/t/-/pca.json")).status_code == 200


@pytest.mark.parametrize("url", ["/other/t", "/data", "/data/t"])
async def test_pages_that_show_no_scores_do_not_read_their_source(path, tmp_path, url):
    calls = []

    class CountingFunction:
        __name__ = "CountingFunction"

        @hookimpl
        def prepare_connection(self, conn):
            conn.create_function("counted", 1, lambda value: calls.append(value) or value)

    run_sql(path, "create view v as select counted(x) as x, y, z from keyless")
    with register_plugin(CountingFunction()):
        site = Site(
            path,
            add_table(tmp_path / "other.db", "t", "abc", ROWS.tolist()),
            plugin={"allow_save": OWNER},
        )
        await post_save(site, "v", table="scores")
        calls.clear()
        assert (await site.get(url)).status_code == 200
        assert calls == []
        assert (await site.get("/data/scores.json")).status_code == 200
        assert len(calls) >= len(ROWS)


class BackgroundCheck:
    """Checks a permission in a request, revokes it, and checks again after the response."""

    __name__ = "BackgroundCheck"

    @hookimpl
    def register_routes(self):
        async def serve_probe(datasette):
            async def can_read(table):
                return await compat.can_view_table(datasette, COLLEAGUE, "data", table)

            async def check_later():
                await self.responded.wait()
                return await can_read("s_loadings")  # Datasette 1.0 has cached the other

            assert await can_read("s")
            compat.get_configured_databases(datasette)["data"]["tables"]["t"]["allow"] = OWNER
            self.responded, self.task = asyncio.Event(), asyncio.create_task(check_later())
            return Response.text("ok")

        return [(r"^/-/background$", serve_probe)]


async def test_a_task_that_outlives_its_request_sees_a_revoked_permission(path):
    with register_plugin(plugin := BackgroundCheck()):
        site = make_site(path, "t")
        await post_save(site, "t", loadings=True)
        assert (await site.get("/-/background")).status_code == 200
        plugin.responded.set()
        assert not await plugin.task


def test_a_saved_tables_page_loads_none_of_our_numerical_code(path):
    save_scores(path, "t", "s")
    script = f"""
import asyncio, sys, datasette_acp
assert "numpy" not in sys.modules
from datasette.app import Datasette
page = asyncio.run(Datasette([{str(path)!r}]).client.get("/data/s"))
assert "acp-saved" in page.text
assert not [n for n, m in sys.modules.items() if n.startswith("datasette_acp") and "np" in vars(m)]
"""
    subprocess.run([sys.executable, "-c", script], check=True)
