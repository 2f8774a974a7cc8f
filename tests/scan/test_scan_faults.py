"""The world changing under a scan: a clear answer, and the next request works."""

import json
import resource
import sqlite3
import sys
import threading
from contextlib import closing, contextmanager
from urllib.error import HTTPError

import pytest
from reading_support import assert_analyses, write_large_table
from support import Site, open_url, run_server, run_sql

from datasette_acp.progress import Progress
from datasette_acp.scan import scanner
from datasette_acp.sources import snapshot

SUMMARY = "/data/t/-/pca.json"
EITHER_WAY = pytest.mark.parametrize("workers", [0, 2])


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(scanner, "BLOCK_ROWS", (500, 500))
    return tmp_path / "data.db"


@pytest.fixture
def in_mid_scan(monkeypatch):
    """Arranges for an action to run once, when a scan has taken in its first block."""
    advance, actions = Progress.advance, []

    def advance_and_act(progress, *arguments):
        if actions:
            actions.pop()()
        advance(progress, *arguments)

    monkeypatch.setattr(Progress, "advance", advance_and_act)
    return actions.append


@EITHER_WAY
@pytest.mark.parametrize(
    "change, expected",
    [
        ("update t set a = -a", lambda m: m * [-1, 1, 1]),
        ("delete from t where id % 2 = 0", lambda m: m[::2]),
        ("alter table t drop column b", lambda m: m[:, ::2]),
        ("alter table t rename column b to z", lambda m: m),
        ("drop table t", None),
    ],
)
async def test_a_source_changed_in_mid_scan(path, in_mid_scan, workers, change, expected):
    matrix = write_large_table(path, 6000)
    in_mid_scan(lambda: run_sql(path, change))
    site = Site(path, plugin={"workers": workers})
    if expected is None:
        assert (await site.get_json(SUMMARY, status=404))["code"] == "not_found"
    else:
        assert_analyses(await site.get_json(SUMMARY), expected(matrix))


@EITHER_WAY
async def test_a_file_replaced_in_mid_scan(path, in_mid_scan, workers):
    write_large_table(path, 6000)
    matrix = write_large_table(path.with_name("next.db"), 5000)
    in_mid_scan(lambda: path.with_name("next.db").replace(path))
    assert_analyses(await Site(path, plugin={"workers": workers}).get_json(SUMMARY), matrix)


async def test_a_file_locked_in_mid_scan(path, in_mid_scan):
    matrix = write_large_table(path, 6000)
    site = Site(path, plugin={"workers": 2})
    with closing(sqlite3.connect(path, check_same_thread=False)) as lock_connection:
        in_mid_scan(lambda: lock_connection.execute("begin exclusive"))
        response = await site.get(SUMMARY)
    assert (response.status_code, response.json()["code"]) == (503, "locked")
    assert_analyses(await site.get_json(SUMMARY), matrix)


@contextmanager
def run_steady_writer(path):
    """Each commit moves 1,000 from the first row's `a` to the last's, so the mean never moves."""
    stop, commits, failures = threading.Event(), [], []

    def write():
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("pragma synchronous = off")
            while not stop.wait(0.002):
                try:
                    with connection:
                        for step, end in ((-1000, "min"), (1000, "max")):
                            row = f"(select {end}(id) from t)"
                            connection.execute(f"update t set a = a + {step} where id = {row}")
                    commits.append(1)
                except sqlite3.Error as error:
                    failures.append(error)

    thread = threading.Thread(target=write)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
    assert len(commits) > 1
    assert not failures


@EITHER_WAY
@pytest.mark.parametrize("wal", [True, False])
async def test_a_steady_writer_never_fails_and_one_state_is_read(path, workers, wal):
    matrix = write_large_table(path, 60_000, wal)
    site = Site(path, plugin={"workers": workers})
    await site.get("/")
    with run_steady_writer(path):
        summary = await site.get_json(SUMMARY)
    assert summary["rows"]["used"] == len(matrix)
    assert summary["variables"][0]["mean"] == pytest.approx(matrix[:, 0].mean(), rel=1e-10)


@pytest.mark.parametrize("wal", [True, False])
async def test_a_copy_that_would_block_a_writer_advises_wal(path, monkeypatch, in_mid_scan, wal):
    matrix = write_large_table(path, 60_000, wal)
    monkeypatch.setattr(snapshot, "MAX_BLOCKING_SECONDS", 0)
    in_mid_scan(lambda: run_sql(path, "delete from t where id = 1"))
    site = Site(path, plugin={"workers": 0})
    if not wal:
        error = await site.get_json(SUMMARY, status=503)
        assert error["code"] == "busy_database"
        assert "WAL" in error["error"]
    assert_analyses(await site.get_json(SUMMARY), matrix[1:])


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process")
@EITHER_WAY
def test_no_space_for_temporary_files(tmp_path, workers):
    matrix = write_large_table(tmp_path / "data.db", 140_000)
    run_sql(tmp_path / "data.db", "create view v as select a, b, c from t")
    config = {"plugins": {"datasette-acp": {"workers": workers}}}
    with run_server(tmp_path, tmp_path / "data.db", config=config) as server:
        # A cap on file size fails writes as a full disk does, and workers inherit it.
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (2**20, 2**20))
        for url in (SUMMARY, "/data/v/-/pca.json"):
            with pytest.raises(HTTPError) as error:
                open_url(server.url + url)
            assert (error.value.status, json.load(error.value)["code"]) == (503, "no_space")
        with open_url(f"{server.url}{SUMMARY}?id__lte=100") as response:
            assert_analyses(json.load(response), matrix[:100])
