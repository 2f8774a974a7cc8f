"""Follow-up views reuse the scan, and nothing stale is ever served."""

import gc
import os
import shutil
import sqlite3

import psutil
import pytest
from plugins import Statements, register_plugin
from support import Site, run_sql

BASE = "/data/iris/-/pca"


async def get_used_row_count(site, base=BASE):
    return (await site.get_json(f"{base}.json"))["rows"]["used"]


async def test_follow_up_views_do_not_scan_again(site):
    with register_plugin(Statements()) as statements:
        await site.get(BASE)
        scans = statements.count_scans()
        assert scans
        for view in (
            "?_x=2&_y=3",
            "?_scale=0&_color=cos2",
            "?_exclude=Sepal.Width",
            "?_column=Petal.Width&_column=Sepal.Width",
            "/outliers",
            "/scores.csv",
            ".json?_clusters=3",
        ):
            assert (await site.get(BASE + view)).status_code == 200
        assert statements.count_scans() == scans


async def test_cache_can_be_disabled(data):
    site = Site(data, plugin={"cache_mb": 0})
    with register_plugin(Statements()) as statements:
        await get_used_row_count(site)
        scans = statements.count_scans()
        await get_used_row_count(site)
        assert statements.count_scans() == 2 * scans > 0


@pytest.mark.parametrize("journal", ["delete", "wal"])
@pytest.mark.parametrize("source", ["iris", "same"])
async def test_external_writes_invalidate_the_cache(data, journal, source):
    run_sql(data, f"pragma journal_mode = {journal}; create view same as select * from iris")
    site, writer = Site(data), sqlite3.connect(data, isolation_level=None)
    for count in (150, 149, 148):
        assert await get_used_row_count(site, f"/data/{source}/-/pca") == count
        writer.execute("delete from iris where rowid = ?", [count])
    writer.close()


async def test_datasettes_writes_invalidate_the_cache(site):
    assert await get_used_row_count(site) == 150
    await site.ds.get_database("data").execute_write("delete from iris where rowid > 100")
    assert await get_used_row_count(site) == 100


@pytest.mark.parametrize("swap", [os.replace, shutil.copyfile])
async def test_a_replaced_file_invalidates_the_cache(data, tmp_path, swap):
    other = shutil.copy(data, tmp_path / "other.db")
    # One commit each, so that SQLite's own change counters are equal.
    run_sql(data, "delete from iris where rowid > 140")
    run_sql(other, "delete from iris where rowid > 60")
    site = Site(data)
    assert await get_used_row_count(site) == 140
    swap(other, data)
    assert await get_used_row_count(site) == 60


async def test_memory_database_is_never_cached(site, request):
    db = site.ds.add_memory_database(request.node.name)
    await db.execute_write("create table t as select 1 a, 5 b union values (2, 3), (4, 9)")
    assert await get_used_row_count(site, f"/{db.name}/t/-/pca") == 3
    await db.execute_write("insert into t values (7, 7)")
    assert await get_used_row_count(site, f"/{db.name}/t/-/pca") == 4


@pytest.mark.parametrize(
    "path",
    [
        "/data/noisy/-/pca.json",
        "/data/-/pca.json?sql=select+*+from+noisy",
        f"{BASE}.json?_where=random()>0",
    ],
)
async def test_nondeterministic_sql_is_never_cached(data, path):
    run_sql(data, 'create view noisy as select "Petal.Width", random() / 1e18 as noise from iris')
    site = Site(data)
    first, second = [(await site.get_json(path))["components"] for _repetition in range(2)]
    assert first != second


async def test_each_language_and_visitor_gets_their_own_page(data):
    site = Site(data, config={"allow_sql": {"id": "analyst"}})
    assert "Run it in Datasette" in (await site.get(f"{BASE}/sql", {"id": "analyst"})).text
    assert "Run it in Datasette" not in (await site.get(f"{BASE}/sql")).text
    french = await site.get(f"{BASE}/sql", headers={"accept-language": "fr-CA,en;q=0.5"})
    assert 'class="acp" lang="fr"' in french.text


async def test_open_files_stay_bounded(site):
    async def count_open_files_after(limits):
        for limit in limits:
            await site.get_json(f"{BASE}.json?rowid__lt={limit}")
        return psutil.Process().num_fds()

    gc.collect()
    gc.disable()  # an evicted session must close its files without a garbage collection
    try:
        full = await count_open_files_after(range(10, 60))
        assert await count_open_files_after(range(60, 120)) <= full + 3
    finally:
        gc.enable()
