"""The queue: progress pages, sharing, its bound, and abandoned requests."""

import asyncio

import pytest
from plugins import Gate, register_plugin
from support import Site, run_sql, wait_until

from datasette_acp.execution.scheduler import MAX_LARGE_JOBS
from datasette_acp.web import jobs
from datasette_acp.web.engine import Engine
from datasette_acp.web.state import get_state
from datasette_acp.web.views import pages

BASE = "/data/slow/-/pca"


@pytest.fixture
def gate(data, monkeypatch):
    run_sql(data, "create view slow as select * from iris where gate() and rowid > 0")
    monkeypatch.setattr(pages, "PROGRESS_TIMEOUT_SECONDS", 0.05)
    monkeypatch.setattr(jobs, "TICKET_SECONDS", 600)
    with register_plugin(Gate()) as gate:
        yield gate
        gate.opened.set()


def get_next_url(response):
    assert response.status_code == 202
    return response.headers["refresh"].partition("url=")[2]


async def test_progress_page_turns_into_the_report(data, gate):
    site = Site(data, plugin={"cache_mb": 0})
    waiting = await site.request("GET", f"{BASE}?_x=3")
    assert "<progress" in waiting.text
    assert waiting.headers["cache-control"] == "no-store"
    second_page = await site.request("GET", get_next_url(waiting))
    gate.opened.set()
    report = await site.get(get_next_url(second_page))
    assert "150 rows and 4 columns" in report.text
    assert "Axis 3" in report.text
    assert "_job" not in report.text
    calls, gate.calls = gate.calls, 0
    await site.get_json(f"{BASE}.json")
    assert calls == gate.calls, "the three requests made one scan between them"


async def test_the_time_limit_is_reported_while_the_work_cannot_be_interrupted(data, gate):
    site = Site(data, plugin={"time_limit_ms": 600_000})
    request = asyncio.create_task(site.get_json(f"{BASE}.json", status=400))
    job = await wait_for_blocked_job(site, gate)
    job.progress.started -= 601
    assert (await request)["code"] == "time_limit"
    assert list_unfinished_jobs(site) == [job]


async def test_a_ticket_is_valid_only_for_its_own_request(data, gate):
    site = Site(data)
    ticket = get_next_url(await site.request("GET", BASE)).partition("?")[2]
    gate.opened.set()
    assert "50 rows and 4 columns" in (await site.get(f"/data/usarrests/-/pca?{ticket}")).text


async def test_json_waits_while_other_pages_respond_and_identical_requests_share_a_job(data, gate):
    site = Site(data, plugin={"cache_mb": 0})
    await site.ds.invoke_startup()
    request_count = 2 * MAX_LARGE_JOBS
    waiting = [
        asyncio.create_task(site.get_json(f"{BASE}.json")) for _request in range(request_count)
    ]
    await asyncio.to_thread(
        wait_until,
        lambda: any(job.waiter_count == request_count for job in list_unfinished_jobs(site)),
    )
    assert (await site.get("/data/iris")).status_code == 200
    assert (await site.get_json("/data/iris/-/pca.json"))["ok"]
    assert not any(task.done() for task in waiting)
    gate.opened.set()
    assert {summary["rows"]["used"] for summary in await asyncio.gather(*waiting)} == {150}


async def test_a_full_large_lane_returns_503_and_small_analyses_continue(data, gate):
    site = Site(data)
    await site.ds.invoke_startup()
    paths = [f"{BASE}.json?Species__not={n}" for n in range(MAX_LARGE_JOBS + 1)]
    requests = [asyncio.create_task(site.get(path)) for path in paths]
    (refused,), waiting = await asyncio.wait(requests, return_when=asyncio.FIRST_COMPLETED)
    response = refused.result()
    assert (response.status_code, response.json()["code"]) == (503, "busy")
    assert int(response.headers["retry-after"]) > 0
    assert (await site.get_json("/data/iris/-/pca.json"))["ok"]
    gate.opened.set()
    assert {response.status_code for response in await asyncio.gather(*waiting)} == {200}


async def test_abandoned_progress_page_cancels_its_job(data, gate, monkeypatch):
    site = Site(data)
    next_url = get_next_url(await site.request("GET", BASE))
    job = await wait_for_blocked_job(site, gate)
    assert not job.progress.cancelled
    monkeypatch.setattr(jobs, "TICKET_SECONDS", 0)
    get_next_url(await site.request("GET", next_url))
    await asyncio.to_thread(wait_until, lambda: job.progress.cancelled)
    gate.opened.set()
    await asyncio.to_thread(wait_until, job.task.done)
    assert job.task.exception().code == "cancelled"
    monkeypatch.setattr(jobs, "TICKET_SECONDS", 600)
    assert (await site.get(BASE)).status_code == 200


async def wait_for_blocked_job(site, gate):
    await asyncio.to_thread(wait_until, gate.reached.is_set)
    (job,) = list_unfinished_jobs(site)
    return job


def list_unfinished_jobs(site):
    return list(get_state(site.ds).get_component(Engine).jobs.unfinished)
