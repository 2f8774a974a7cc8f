"""Memory, temporary space and pending downloads each have a total."""

import asyncio
import math
import sqlite3
import tracemalloc
from contextlib import closing

import numpy as np
import pytest
from plugins import Statements, register_plugin
from reading_support import assert_analyses, write_large_table
from support import Site, run_sql

from datasette_acp.execution import budget, inline, scheduler
from datasette_acp.progress import Cost

BASE = "/data/t/-/pca"
MEGABYTE = 2**20
IN_SERVER = {"workers": 0}


def set_temporary_space(monkeypatch, megabytes):
    capacity = Cost(2**31, megabytes * MEGABYTE, math.inf)
    monkeypatch.setattr(scheduler, "measure_capacity", lambda: capacity)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Its column store takes 3 MB."""
    path = tmp_path_factory.mktemp("budgets") / "data.db"
    return path, write_large_table(path, 100_000)


@pytest.mark.parametrize("workers", [0, 2])
async def test_a_job_past_the_temporary_space_is_refused_before_it_reads(
    large, monkeypatch, workers
):
    set_temporary_space(monkeypatch, 2)
    site = Site(large[0], plugin={"workers": workers})
    error = await site.get_json(f"{BASE}.json", status=503)
    assert error["code"] == "no_space"
    assert "about 3 MB" in error["error"]
    assert (await site.get_json(f"{BASE}.json?id__lt=100"))["rows"]["used"] == 99


@pytest.mark.parametrize("megabytes, is_cached", [(64, False), (1024, True)])
async def test_the_session_count_follows_the_memory_capacity(
    large, monkeypatch, megabytes, is_cached
):
    capacity = Cost(megabytes * MEGABYTE, math.inf, math.inf)
    monkeypatch.setattr(inline, "measure_capacity", lambda: capacity)
    site = Site(large[0], plugin=IN_SERVER)
    with register_plugin(Statements()) as statements:
        for limit in (100, 200, 300):
            await site.get_json(f"{BASE}.json?id__lt={limit}")
        scans = statements.count_scans()
        await site.get_json(f"{BASE}.json?id__lt=100&_scale=0")
        assert (statements.count_scans() == scans) == is_cached


async def test_cached_sessions_are_evicted_for_a_running_job(large, monkeypatch):
    set_temporary_space(monkeypatch, 5)
    (path, matrix), site = large, Site(large[0], plugin=IN_SERVER)
    run_sql(path, "create table if not exists other as select a, b, c from t")
    with register_plugin(Statements()) as statements:
        await site.get_json(f"{BASE}.json")
        scans = statements.count_scans()
        await site.get_json(f"{BASE}.json?_scale=0")
        assert statements.count_scans() == scans
        assert_analyses(await site.get_json("/data/other/-/pca.json"), matrix)
        scans = statements.count_scans()
        await site.get_json(f"{BASE}.json?_ddof=1")
        assert statements.count_scans() > scans


async def test_jobs_that_do_not_fit_together_run_serially(large, monkeypatch):
    set_temporary_space(monkeypatch, 4)
    site = Site(large[0], plugin=IN_SERVER)
    await site.ds.invoke_startup()
    summaries = await asyncio.gather(*(site.get_json(f"{BASE}.json?id__gt={n}") for n in range(4)))
    assert [summary["rows"]["used"] for summary in summaries] == [100_000 - n for n in range(4)]


async def test_unread_downloads_are_bounded(large, monkeypatch):
    monkeypatch.setattr(budget, "MAX_DOWNLOAD_BYTES", 8 * MEGABYTE)  # one CSV takes 6
    site = Site(large[0], plugin=IN_SERVER)
    await site.ds.invoke_startup()
    is_sending, may_continue = asyncio.Event(), asyncio.Event()

    async def receive():
        await asyncio.Event().wait()

    async def send_slowly(_message):
        is_sending.set()
        await may_continue.wait()

    path = f"{BASE}/scores.csv"
    scope = {"type": "http", "method": "GET", "path": path, "raw_path": path.encode()}
    scope |= {"query_string": b"", "headers": [(b"host", b"localhost")], "scheme": "http"}
    download = asyncio.create_task(site.ds.app()(scope, receive, send_slowly))
    await is_sending.wait()
    assert (await site.get_json(path, status=503))["code"] == "busy"
    may_continue.set()
    await download
    assert (await site.get(path)).status_code == 200


async def test_bytes_count_as_cells_do(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "data.db")) as connection, connection:
        connection.execute("create table vectors (embedding blob)")
        vector = np.random.default_rng(0).normal(size=1536).astype("<f4").tobytes()
        connection.execute("insert into vectors values (?)", [vector])
        connection.execute(
            "create view t as with recursive n(i) as (select 1 union all select i + 1 from n "
            "where i < 100000) select embedding from n, vectors"
        )
    site = Site(path, plugin={"max_cells": 100_000, **IN_SERVER})
    assert (await site.get_json(f"{BASE}.json", status=400))["code"] == "too_many_cells"


async def test_a_category_of_long_texts_is_refused_without_keeping_them(tmp_path):
    run_sql(
        path := tmp_path / "data.db",
        "create table t as with recursive n(i) as (select 1 union all select i + 1 from n "
        "where i < 3000) select i % 17 a, i % 23 b, printf('%20000d', i) text from n",
    )
    site = Site(path, plugin=IN_SERVER)
    await site.get_json(f"{BASE}.json")
    tracemalloc.start()
    try:
        error = await site.get_json(f"{BASE}.json?_group=text", status=400)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert error["code"] == "too_many_levels"
    assert peak < 15 * MEGABYTE  # the texts hold 57
