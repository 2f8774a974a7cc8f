"""Worker processes: the same result as the server's own scan, and a life tied to the server's."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from urllib.error import HTTPError

import psutil
import pytest
from datasette import hookimpl
from datasette.plugins import pm
from reading_support import NAMES, assert_analyses, find_workers, make_matrix, write_large_table
from support import Site, add_table, open_url, run_server, run_sql, wait_until

from datasette_acp.api import AcpError, analyse
from datasette_acp.scan import pool, scanner

TWO_WORKERS = {"plugins": {"datasette-acp": {"workers": 2, "cache_mb": 0}}}
SUMMARY = "/data/t/-/pca.json"


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(scanner, "BLOCK_ROWS", (500, 500))


@pytest.fixture
def in_process_reads(monkeypatch):
    """The blocks that the server reads itself, and not through a worker."""
    calls, read_block = [], scanner.read_block

    def record_read(*arguments):
        calls.append(arguments)
        return read_block(*arguments)

    monkeypatch.setattr(scanner, "read_block", record_read)
    return calls


def assert_same(actual, expected):
    if isinstance(actual, dict):
        assert actual.keys() == expected.keys()
        actual, expected = list(actual.values()), list(expected.values())
    if isinstance(actual, list):
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
    else:
        assert actual == (
            pytest.approx(expected, rel=1e-9) if isinstance(actual, float) else expected
        )


@pytest.mark.parametrize("url", [SUMMARY, f"{SUMMARY}?a__gt=40", "/data/v/-/pca.json"])
async def test_workers_and_the_server_agree(tmp_path, small_blocks, in_process_reads, url):
    columns = [*NAMES, "comma", "whole", "kind"]
    rows = [
        [a, b, str(c), str(d).replace(".", ","), str(round(e)), "xyz"[n % 3]]
        for n, (a, b, c, d, e) in enumerate(make_matrix(24_000, 5).tolist())
    ]
    rows[3000][0], rows[6000][1], rows[9000][2], rows[9001][3] = None, "NA", "<1", ""
    rows[12_000], rows[15_000][0], rows[15_001][5] = columns, "1 234.5", None
    definition = "(k integer primary key, a real, b real, c text, comma text, whole text, kind)"
    path = add_table(tmp_path / "data.db", "t", columns, rows, definition)
    run_sql(path, "delete from t where k between 700 and 1900; create view v as select * from t")
    expected = await Site(path, plugin={"workers": 0}).get_json(url)
    assert in_process_reads
    in_process_reads.clear()
    assert_same(await Site(path, plugin={"workers": 2}).get_json(url), expected)
    assert not in_process_reads


async def test_without_sql_threads(tmp_path, small_blocks, in_process_reads):
    matrix = write_large_table(tmp_path / "data.db", 5000)
    site = Site(tmp_path / "data.db", plugin={"workers": 2}, settings={"num_sql_threads": 0})
    assert_analyses(await site.get_json(SUMMARY), matrix)
    assert not in_process_reads
    assert "apsw" not in sys.modules


async def test_other_views_of_the_same_rows_do_not_scan_again(
    tmp_path, small_blocks, in_process_reads
):
    matrix = write_large_table(tmp_path / "data.db", 90_000)
    site = Site(tmp_path / "data.db", plugin={"workers": 0})
    await site.get_json(SUMMARY)
    assert in_process_reads
    in_process_reads.clear()
    assert_analyses(await site.get_json(f"{SUMMARY}?_scale=0&_x=3"), matrix, scale=False)
    assert_analyses(await site.get_json(f"{SUMMARY}?_column=c&_column=a"), matrix[:, [2, 0]])
    assert_analyses(await site.get_json(f"{SUMMARY}?_sup_column=b&_sup_row=1"), matrix[1:, ::2])
    assert not in_process_reads


def test_a_worker_that_exits_before_it_acknowledges_the_file(tmp_path, small_blocks, monkeypatch):
    def fail_to_send(*_arguments):
        raise RuntimeError("did not receive acknowledgement of fd")  # as multiprocessing does

    monkeypatch.setattr(pool, "send_handle", fail_to_send)
    write_large_table(tmp_path / "data.db", 5000)
    with (
        closing(sqlite3.connect(tmp_path / "data.db")) as connection,
        pytest.raises(AcpError) as raised,
    ):
        analyse(connection, "t")
    assert (raised.value.status, raised.value.code) == (503, "worker_died")


def test_a_worker_imports_no_large_library():
    code = "import sys, datasette_acp.scan.worker; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "apsw" in modules
    assert not {"datasette", "pandas", "scipy", "sqlite_utils"} & set(modules)


@pytest.mark.parametrize("program", ["/no/such/python", "false"])
async def test_a_host_that_cannot_start_workers(tmp_path, small_blocks, monkeypatch, program):
    matrix = write_large_table(tmp_path / "data.db", 5000)
    monkeypatch.setattr(sys, "executable", program)
    assert_analyses(
        await Site(tmp_path / "data.db", plugin={"workers": 2}).get_json(SUMMARY), matrix
    )


async def test_a_plugins_functions_are_honoured(tmp_path, small_blocks):
    class Doubling:
        __name__ = "doubling"

        @hookimpl
        def prepare_connection(self, conn):
            conn.create_function("abs", 1, lambda value: 2 * value)

    matrix = write_large_table(tmp_path / "data.db", 22_000)
    run_sql(tmp_path / "data.db", "create view v as select id, a, b, abs(c) from t")
    pm.register(plugin := Doubling())
    try:
        site = Site(tmp_path / "data.db", plugin={"workers": 2})
        assert_analyses(await site.get_json("/data/v/-/pca.json"), matrix * [1, 1, 2])
    finally:
        pm.unregister(plugin)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "data.db"
    return path, write_large_table(path, 300_000)


def fetch_summary(server):
    with open_url(server.url + SUMMARY) as response:
        return json.load(response)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_killed_worker_and_a_killed_server(large, tmp_path):
    (path, matrix), temporary = large, tmp_path / "temporary"
    temporary.mkdir()
    environment = {**os.environ, "TMPDIR": str(temporary)}

    def list_spill_files():
        (job_process,) = psutil.Process(server.process.pid).children()
        links = Path(f"/proc/{job_process.pid}/fd").iterdir()
        return [link for link in links if os.path.realpath(link).startswith(f"{temporary}/#")]

    def stall_scan():
        """With the workers stopped, a job stays in mid-scan for as long as it takes."""
        wait_until(lambda: not list_spill_files())
        workers = find_workers(server.process.pid)
        assert len(workers) == 2
        for worker in workers:
            worker.suspend()
        response = client.submit(fetch_summary, server)
        wait_until(list_spill_files)
        time.sleep(0.2)
        return response, workers

    with (
        ThreadPoolExecutor() as client,
        run_server(tmp_path, path, config=TWO_WORKERS, env=environment) as server,
    ):
        assert_analyses(fetch_summary(server), matrix)
        response, (killed, survivor) = stall_scan()
        killed.kill()
        survivor.resume()
        with pytest.raises(HTTPError) as raised:
            response.result()
        assert (raised.value.status, json.load(raised.value)["code"]) == (503, "worker_died")
        assert_analyses(fetch_summary(server), matrix)

        _response, workers = stall_scan()
        (spill,) = [link.stat() for link in list_spill_files()]
        assert (spill.st_nlink, spill.st_mode & 0o077) == (0, 0)
        server.process.send_signal(signal.SIGKILL)
        for worker in workers:
            worker.resume()
        wait_until(lambda: all(map(is_gone, workers)))
    assert not [file for file in temporary.iterdir() if not file.name.startswith("datasette_")]
