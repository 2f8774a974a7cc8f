"""Datasette's own limits, headers and settings also hold on the plugin's routes."""

import sqlite3
import time

import pytest
from datasette import hookimpl
from plugins import register_plugin
from support import IS_V1, ROOT_ACTOR, Site, run_sql

BASE = "/data/penguins/-/pca"
SQL_TIME_LIMIT_MS = 500
SLOW_SQL = """
    with recursive n (i) as (select exceed_time_limit() union all select i + 1 from n where i < 3e4)
    select i % 7 as a, i % 11 as b from n where i % 100 = 0
"""
only_v1 = pytest.mark.skipif(not IS_V1, reason="a feature of Datasette 1.0")


@only_v1
@pytest.mark.parametrize(
    "origin, expected", [("https://a.example", "https://a.example"), ("https://b.example", None)]
)
async def test_cors_origin_list(data, origin, expected):
    site = Site(data, config={"cors": {"origins": ["https://a.example"]}})
    for path in (".json", ".json?_scale=x", "/scores.csv"):
        response = await site.get(BASE + path, headers={"origin": origin})
        assert response.headers.get("access-control-allow-origin") == expected


class SlowFunction:
    """Makes SLOW_SQL exceed the limit, whatever the speed of the machine."""

    __name__ = "SlowFunction"

    @hookimpl
    def prepare_connection(self, conn):
        seconds = 1.1 * SQL_TIME_LIMIT_MS / 1000
        conn.create_function("exceed_time_limit", 0, lambda: time.sleep(seconds) or 1)


@only_v1
async def test_only_the_publishers_queries_are_exempt_from_the_sql_time_limit(data):
    config = {"databases": {"data": {"queries": {"configured": SLOW_SQL}}}}
    with register_plugin(SlowFunction()):
        site = Site(data, config=config, settings={"sql_time_limit_ms": SQL_TIME_LIMIT_MS})
        await site.ds.invoke_startup()
        await site.ds.add_query("data", "by_user", SLOW_SQL, is_trusted=True, source="user")
        assert (await site.get_json("/data/configured/-/pca.json"))["rows"]["used"] == 300
        error = await site.get_json("/data/by_user/-/pca.json", status=400)
    assert error["code"] == "sql_time_limit"


async def test_json_writes_and_errors_have_their_own_status(site):
    statuses = [
        (await site.post(url, ROOT_ACTOR, json={})).status_code
        for url in (
            f"{BASE}/save",
            "/data/penguins_pca/-/pca/refresh",
            "/data/penguins_pca/-/pca/delete",
            "/data/missing/-/pca/save",
        )
    ]
    assert statuses == [201, 200, 200, 404]


async def test_errors_stay_uncacheable_under_a_plugin_that_caches_everything(data):
    class CacheForever:
        """Replaces Cache-Control, as datasette-hashed-urls does."""

        __name__ = "CacheForever"

        @hookimpl
        def asgi_wrapper(self):
            def wrap_app(app):
                async def wrapped_app(scope, receive, send):
                    async def send_cacheable(event):
                        if event["type"] == "http.response.start":
                            kept_headers = [
                                h for h in event["headers"] if h[0].lower() != b"cache-control"
                            ]
                            event["headers"] = [
                                *kept_headers,
                                (b"cache-control", b"max-age=31536000"),
                            ]
                        await send(event)

                    await app(scope, receive, send_cacheable)

                return wrapped_app

            return wrap_app

    with register_plugin(CacheForever()):
        site = Site(data)
        assert (await site.get(BASE)).headers["cache-control"] == "max-age=31536000"
        for url in (f"{BASE}?_scale=x", f"{BASE}.json?_scale=x"):
            assert (await site.get(url)).headers["cache-control"] == "no-store"


async def test_an_analysis_cannot_attach_a_database(data):
    class TryAttach:
        __name__ = "TryAttach"

        def __init__(self):
            self.errors = []

        @hookimpl
        def prepare_connection(self, conn):
            def try_attach():
                try:
                    conn.execute("attach ':memory:' as other")
                except sqlite3.OperationalError as error:
                    self.errors.append(str(error))

            conn.create_function("try_attach", 0, try_attach)

    with register_plugin(TryAttach()) as plugin:
        await Site(data).get_json("/data/-/pca.json?sql=select *, try_attach() from usarrests")
    assert set(plugin.errors) == {"too many attached databases - max 0"}


@only_v1
@pytest.mark.parametrize("relation", ["birds", "listed"])
async def test_label_templates_name_rows_and_foreign_keys(data, relation):
    run_sql(
        data,
        """
        create table kinds (id integer primary key, genus, common);
        insert into kinds values (1, 'Pygoscelis', 'Adelie'), (2, 'Pygoscelis', 'Gentoo');
        create table birds (id integer primary key, kind references kinds (id), island, sex, a, b);
        insert into birds select rowid, 1 + (species = 'Gentoo'), island, sex, bill_length_mm,
            body_mass_g from penguins;
        create view listed as select * from birds;
        """,
    )
    tables = {
        relation: {"label_column": "{island} ({sex})"},
        "kinds": {"label_column": "{genus}: {common}"},
    }
    site = Site(data, config={"databases": {"data": {"tables": tables}}})
    row = await site.get_json(f"/data/{relation}/-/pca/row/2.json?_column=a&_column=b")
    assert row["label"] == "Torgersen (female)"
    summary = await site.get_json("/data/birds/-/pca.json?_column=a&_column=b&_group=kind")
    labels = {level["label"] for level in summary["groups"][0]["levels"]}
    assert labels == {"Pygoscelis: Adelie", "Pygoscelis: Gentoo"}


@pytest.mark.parametrize("suffix", ["", ".json", "/rows.svg"])
async def test_an_axis_past_the_rank_is_rejected(site, suffix):
    response = await site.get(f"{BASE}{suffix}?_x=99")
    assert response.status_code == 400
    assert "no axis 99" in response.text
