"""Saves that are killed, or meet a full, locked or read-only database: all or nothing."""

import asyncio
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from saving_support import (
    build_plan,
    compute_svd_scores,
    dump_database,
    list_schema_names,
    save_scores,
    to_score_matrix,
)
from support import (
    ROOT_ACTOR,
    Site,
    add_table,
    fetch_rows,
    open_url,
    run_server,
    run_sql,
    wait_until,
)

from datasette_acp.errors import AcpError
from datasette_acp.persistence import store
from datasette_acp.persistence.save_options import SaveOptions
from datasette_acp.scan import spill

SAVE = "/data/t/-/pca/save"
ROWS = np.random.default_rng(5).normal(size=(3000, 3)) @ np.triu(np.ones((3, 3)))


def make_database(path, rows):
    cells = [[index, *row] for index, row in enumerate(rows.tolist(), 1)]
    return add_table(path, "t", ["id", *"abc"], cells, "(id integer primary key, a, b, c)")


@pytest.fixture
def path(tmp_path):
    return make_database(tmp_path / "data.db", ROWS)


def count_consistent_scores(path):
    """How many rows were scored, once the scores, loadings and record are known to agree."""
    assert fetch_rows(path, "pragma integrity_check") == [{"integrity_check": "ok"}]
    if list_schema_names(path) == {"t"}:
        return 0
    ((count,),) = (row.values() for row in fetch_rows(path, "select row_count from _acp_analyses"))
    scores = to_score_matrix(fetch_rows(path, "select * from t_pca"))
    assert np.abs(np.abs(scores) - np.abs(compute_svd_scores(ROWS[:count]))).max() < 1e-9
    means = [row["mean"] for row in fetch_rows(path, "select mean from t_pca_loadings")]
    assert means == pytest.approx(ROWS[:count].mean(axis=0))
    return count


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize(
    ("action", "journal"), [("save", "delete"), ("replace", "wal"), ("refresh", "delete")]
)
def test_a_killed_write_leaves_the_old_scores_or_the_new(tmp_path, action, journal):
    old = 0 if action == "save" else 1000
    path = make_database(tmp_path / "data.db", ROWS[:1000])
    if old:
        save_scores(path, "t", "t_pca", loadings=True)
        run_sql(path, "create index mine on t_pca (pc1)")
    with closing(sqlite3.connect(path)) as connection:
        connection.execute(f"pragma journal_mode = {journal}")
        with connection:
            connection.executemany("insert into t values (null, ?, ?, ?)", ROWS[1000:].tolist())
    url = "/data/t_pca/-/pca/refresh" if action == "refresh" else SAVE
    body = {} if action == "refresh" else {"loadings": True, "replace": True}
    command = [
        sys.executable,
        Path(__file__).parents[1] / "crashing.py",
        path,
        url,
        json.dumps(body),
    ]
    single_threaded = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}  # or forking is unsafe
    run = subprocess.run(command, capture_output=True, text=True, env=single_threaded)
    assert run.returncode == 0, run.stderr
    left = run.stdout.splitlines()
    assert sum(any(Path(copy).parent.glob("data.db-*")) for copy in left) >= 7, "writes under way"
    assert asyncio.run(Site(left[-2]).get("/data/t.json")).status_code == 200
    counts = [count_consistent_scores(copy) for copy in left]
    assert set(counts) == {old, len(ROWS)} and counts[-2:] == [old, len(ROWS)]
    assert all(("mine" in list_schema_names(copy)) == bool(old) for copy in left)


def test_a_real_server_killed_in_a_save_starts_again_and_saves(tmp_path):
    path = make_database(tmp_path / "data.db", np.tile(ROWS, (80, 1)))
    size = path.stat().st_size
    actor, token = sign_in("secret")
    cookie = f"ds_actor={actor}; ds_csrftoken={token}"
    headers = {"content-type": "application/json", "cookie": cookie, "x-csrftoken": token}

    def start_server():
        config = {"plugins": {"datasette-acp": {"allow_save": {"id": "root"}, "workers": 0}}}
        return run_server(tmp_path, path, "--secret", "secret", config=config)

    def post_save(server):
        request = urllib.request.Request(server.url + SAVE, b'{"replace": true}', headers)
        with open_url(request) as response:
            return json.load(response)

    with start_server() as server, ThreadPoolExecutor() as threads:
        posting = threads.submit(post_save, server)
        wait_until(lambda: path.stat().st_size != size or posting.done())
        server.process.kill()
    with start_server() as server:
        assert post_save(server)["rows"] == 80 * len(ROWS)
    assert fetch_rows(path, "pragma integrity_check") == [{"integrity_check": "ok"}]
    assert fetch_rows(path, "select count(*) as n from t_pca") == [{"n": 80 * len(ROWS)}]


def sign_in(secret):
    signer = Site(secret=secret).ds
    return signer.sign({"a": ROOT_ACTOR}, "actor"), signer.sign("test", "csrftoken")


async def execute_on_writer(site, pragma):
    await site.ds.invoke_startup()
    await site.ds.databases["data"].execute_write_fn(lambda c: c.execute(pragma).fetchall())


async def assert_fails_cleanly(site, path, status, code):
    before = dump_database(path)
    for url in (SAVE, "/data/old/-/pca/refresh"):
        response = await site.post(url, ROOT_ACTOR, json={})
        assert (response.status_code, response.json()["code"]) == (status, code)
        assert ("retry-after" in response.headers) == (status == 503)
    assert dump_database(path) == before


async def assert_next_save_works(site):
    assert (await site.post(SAVE, ROOT_ACTOR, json={})).json()["rows"] == len(ROWS)


@pytest.fixture
def site(path):
    """With scores of a few rows, which a refresh would make much larger."""
    run_sql(path, "create table rest as select * from t where id > 9; delete from t where id > 9")
    save_scores(path, "t", "old")
    run_sql(path, "insert into t select * from rest; drop table rest; vacuum")
    return Site(path)


async def test_a_full_database(site, path):
    await execute_on_writer(site, f"pragma max_page_count = {path.stat().st_size // 4096 + 5}")
    await assert_fails_cleanly(site, path, 503, "no_space")
    await execute_on_writer(site, "pragma max_page_count = 100000")
    await assert_next_save_works(site)


async def test_a_temporary_directory_that_cannot_be_written(site, path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(spill, "IN_MEMORY_BYTES", 1000)
        patch.setattr(tempfile, "tempdir", str(path.parent / "gone"))
        await assert_fails_cleanly(site, path, 503, "no_space")
    await assert_next_save_works(site)


@pytest.mark.parametrize("lock_statement", ["begin immediate", "begin; select * from t"])
async def test_a_database_held_by_a_writer_or_a_reader(site, path, lock_statement):
    await execute_on_writer(site, "pragma busy_timeout = 1")
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        for statement in lock_statement.split(";"):
            other.execute(statement).fetchall()
        await assert_fails_cleanly(site, path, 503, "locked")
    await assert_next_save_works(site)


async def test_a_read_only_file(site, path):
    # Permissions would not stop a test run as root, but SQLite never writes to a later format.
    with path.open("r+b") as file:
        file.seek(18)
        file.write(b"\x03")
    await assert_fails_cleanly(site, path, 403, "read_only")
    assert (await site.get("/data/t/-/pca/scores.csv")).status_code == 200


def test_a_source_dropped_before_a_view_is_written_leaves_nothing(path):
    plan = build_plan(path, "t", SaveOptions("live", "view"))
    run_sql(path, "drop table t")
    with (
        closing(sqlite3.connect(path)) as connection,
        pytest.raises(AcpError, match="no such table"),
    ):
        store.write_plan(connection, plan)
    assert list_schema_names(path) == set()


def test_one_of_two_connections_saving_to_one_name_succeeds(path):
    plans = [build_plan(path, "t", SaveOptions("t_pca", loadings=True)) for _ in range(2)]
    barrier = threading.Barrier(2)

    def write_concurrently(plan):
        with closing(sqlite3.connect(path, timeout=60)) as connection:
            barrier.wait()
            try:
                return store.write_plan(connection, plan).name
            except AcpError as error:
                return error.code

    with ThreadPoolExecutor() as threads:
        assert sorted(threads.map(write_concurrently, plans)) == ["name_taken", "t_pca"]
    assert count_consistent_scores(path) == len(ROWS)
