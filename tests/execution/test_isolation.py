"""Large jobs run in processes: they give the same answers, stop on time and fail alone."""

import asyncio
import itertools
import json
import resource
import socket
import sqlite3
import sys
from contextlib import closing, contextmanager, suppress
from urllib.error import HTTPError

import numpy as np
import psutil
import pytest
from reading_support import assert_analyses, write_large_table
from support import ROOT_ACTOR, Site, fetch_rows, open_url, run_server, run_sql, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

BASE = "/data/t/-/pca"
ENDLESS_VIEW = (
    "create view endless as with recursive n(a) as (select 1 union all select a + 1 from n) "
    "select a, a % 7 as b from n where a < 0"
)


def find_job_processes(pid=None):
    processes = []
    for process in psutil.Process(pid).children():
        with suppress(psutil.Error):
            if "execution.job_process" in " ".join(process.cmdline()):
                processes.append(process)
    return processes


def get_error(url):
    with pytest.raises(HTTPError) as error:
        open_url(url)
    return error.value.status, json.load(error.value)["code"]


@contextmanager
def hold_request(server, path):
    with socket.create_connection(("127.0.0.1", int(server.url.rpartition(":")[2]))) as client:
        client.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        yield client


async def test_a_job_process_returns_the_same_results_as_the_server(tmp_path):
    matrix = write_large_table(path := tmp_path / "data.db", 100_000)
    in_server, before = Site(path, plugin={"workers": 0}), set(find_job_processes())
    site = Site(path, plugin={"workers": 2})
    assert_analyses(await site.get_json(f"{BASE}.json"), matrix)
    assert len(set(find_job_processes()) - before) == 1
    assert "100,000 rows and 3 columns" in (await site.get(BASE)).text
    assert (await site.get_json(f"{BASE}.json?_flip=9", status=400))["code"] == "bad_option"
    scores, expected = [
        np.loadtxt((await each.get(f"{BASE}/scores.csv")).text.splitlines()[1:], delimiter=",")
        for each in (site, in_server)
    ]
    np.testing.assert_allclose(scores, expected, atol=1e-9)
    assert (await site.post(f"{BASE}/save", ROOT_ACTOR, json={})).status_code == 201
    saved = [list(row.values()) for row in fetch_rows(path, "select * from t_pca")]
    np.testing.assert_allclose(saved, expected, atol=1e-9)


async def test_small_jobs_move_to_a_process_once_they_queue_up(tmp_path):
    matrix = write_large_table(path := tmp_path / "data.db", 5000)
    site, before, limits = Site(path), set(find_job_processes()), itertools.count(1000)

    async def analyse_first_rows(row_count):
        summary = await site.get_json(f"{BASE}.json?_where=rowid <= {row_count}")
        assert_analyses(summary, matrix[:row_count])

    for _request in range(10):
        await analyse_first_rows(next(limits))
    assert set(find_job_processes()) <= before

    def count_open_connections():
        files = [file for each in set(find_job_processes()) - before for file in each.open_files()]
        return sum(file.path == str(path) for file in files)

    async with asyncio.timeout(60):
        while count_open_connections() < 5:  # one for each session that it has cached
            await asyncio.gather(*(analyse_first_rows(next(limits)) for _request in range(8)))
    assert (await site.get_json(f"{BASE}.json?_flip=9", status=400))["code"] == "bad_option"
    run_sql(path, "insert into t (a, b, c) select a, b, c from t, (select 1 from t limit 19)")
    assert_analyses(await site.get_json(f"{BASE}.json"), np.tile(matrix, (20, 1)))


def test_a_client_disconnect_cancels_the_job(data, tmp_path):
    run_sql(data, ENDLESS_VIEW)
    with run_server(tmp_path, data) as server:
        with hold_request(server, "/data/endless/-/pca.json"):
            wait_until(lambda: find_job_processes(server.process.pid))
            (process,) = find_job_processes(server.process.pid)
            wait_until(lambda: process.cpu_times().user > 2)
            assert open_url(f"{server.url}/data/iris/-/pca.json").status == 200
        wait_until(lambda: not process.is_running() or process.cpu_percent(0.5) == 0)


def test_a_job_that_cannot_be_interrupted_is_killed_at_its_time_limit(data, tmp_path):
    run_sql(data, ENDLESS_VIEW)
    config = {"plugins": {"datasette-acp": {"time_limit_ms": 1500}}}
    with run_server(tmp_path, data, config=config) as server:
        url = f"{server.url}/data/endless/-/pca.json"
        assert get_error(url) == (400, "time_limit")
        wait_until(lambda: find_job_processes(server.process.pid) or get_error(url) is None)
        (process,) = find_job_processes(server.process.pid)
        process.suspend()  # as deaf to a cancellation as LAPACK is
        assert get_error(url) == (400, "time_limit")
        wait_until(lambda: not process.is_running())


def test_a_killed_job_process_fails_alone(tmp_path):
    matrix = write_large_table(path := tmp_path / "data.db", 100_000)
    run_sql(path, ENDLESS_VIEW)
    with run_server(tmp_path, path) as server:
        with hold_request(server, "/data/endless/-/pca.json") as client:
            wait_until(lambda: find_job_processes(server.process.pid))
            (process,) = find_job_processes(server.process.pid)
            wait_until(lambda: process.cpu_times().user > 2)
            process.kill()
            assert client.recv(12) == b"HTTP/1.1 503"
        assert_analyses(json.load(open_url(f"{server.url}{BASE}.json")), matrix)


def test_a_wide_table_on_a_small_host_fails_alone(data, tmp_path):
    vectors = np.random.default_rng(0).normal(size=(2600, 4000)).astype("<f4")
    with closing(sqlite3.connect(data)) as connection, connection:
        connection.execute("create table t (embedding blob)")
        connection.executemany("insert into t values (?)", [(v.tobytes(),) for v in vectors])

    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29))

    with run_server(tmp_path, data, preexec_fn=limit_memory) as server:
        assert get_error(f"{server.url}{BASE}.json") == (503, "out_of_memory")
        assert open_url(f"{server.url}/data/iris/-/pca.json").status == 200
