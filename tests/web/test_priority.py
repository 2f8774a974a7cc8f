"""A PCA request lets Datasette's own recent requests finish first."""

import asyncio

import pytest
from datasette import hookimpl
from plugins import register_plugin

from datasette_acp.web import priority


class HeldRowPage:
    """Holds a row page in its authentication step."""

    def __init__(self):
        self.has_arrived, self.is_released = asyncio.Event(), asyncio.Event()

    @hookimpl(tryfirst=True)
    async def actor_from_request(self, request):
        if request.path == "/data/iris/1":
            self.has_arrived.set()
            await self.is_released.wait()


@pytest.mark.parametrize(("max_age", "is_delayed"), [(600, True), (0, False)])
async def test_only_a_recent_request_delays_a_pca(site, monkeypatch, max_age, is_delayed):
    await site.get_json("/data/iris/-/pca.json")
    monkeypatch.setattr(priority, "MAX_REQUEST_AGE_SECONDS", max_age)
    with register_plugin(HeldRowPage()) as plugin:
        row_page = asyncio.create_task(site.get("/data/iris/1"))
        await plugin.has_arrived.wait()
        summary = asyncio.create_task(site.get("/data/iris/-/pca.json"))
        _done, pending = await asyncio.wait([summary], timeout=0.3 if is_delayed else 60)
        plugin.is_released.set()
        assert bool(pending) == is_delayed
        assert [each.status_code for each in await asyncio.gather(row_page, summary)] == [200, 200]
