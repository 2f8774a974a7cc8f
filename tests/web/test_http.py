"""Datasette's conventions: errors, paging, CORS, base_url and settings."""

import csv
import io
import json
import re
import runpy
import subprocess
import sys
from urllib.parse import unquote

import pytest
from datasette.utils import StartupError
from support import ROOT, Site, add_table, fetch_rows

BASE = "/data/penguins/-/pca"


@pytest.mark.parametrize(
    "path, status, code, named",
    [
        (f"{BASE}.json?_column=bill_length&_column=year", 400, "unknown_column", "bill_length_mm"),
        (f"{BASE}.json?_column=species&_column=year", 400, "not_numeric", "species"),
        (f"{BASE}.json?_scale=maybe", 400, "bad_option", "0 or 1"),
        (f"{BASE}.json?_colums=year", 400, "bad_option", "_column"),
        (f"{BASE}/rows.svg?_x=9", 400, "bad_option", "4 axes"),
        (f"{BASE}/scores.json?_size=1001", 400, "bad_option", "1,000"),
        (f"{BASE}/scores.json?_next=x", 400, "bad_option", "_next"),
        (f"{BASE}/row/999.json", 404, "unknown_row", "key"),
        (f"{BASE}/pie.svg", 404, "not_found", "page"),
        (f"{BASE}/project.json", 405, "bad_method", "POST"),
        ("/data/words/-/pca.json", 400, "too_few_columns", "not numeric"),
        ("/data/PENGUINS/-/pca.json", 404, "not_found", "table"),
        ("/nope/penguins/-/pca.json", 404, "not_found", "database"),
        ("/data/-/pca.json?sql=delete+from+iris", 400, "bad_sql", "select"),
        ("/data/-/pca.json?sql=select+*+from+iris&Species=a", 400, "bad_filter", "Species"),
    ],
)
async def test_error_has_datasettes_shape_and_names_the_cause(data, path, status, code, named):
    add_table(data, "words", ["a", "b"], [("x", "y"), ("z", "w"), ("u", "v")])
    error = await Site(data).get_json(path, status=status)
    sentence = error["error"]
    assert error == {
        "ok": False,
        "error": sentence,
        "errors": [sentence],
        "status": status,
        "code": code,
    }
    assert named in sentence


async def test_error_page_keeps_the_form_filled_in(site):
    page = await site.get(f"{BASE}?island=Dream&_column=year&_column=typo&_ddof=1&_components=3")
    assert page.status_code == 400
    assert "There is no column called “typo”" in page.text
    assert re.findall(r'name="_column" value="(\w+)"[^>]* checked', page.text) == ["year", "typo"]
    assert re.search(r'name="island" value="Dream"', page.text)
    assert re.search(r'name="_components" value="3"', page.text)
    assert re.search(r'name="_ddof">.*?<option value="1" selected', page.text)


async def test_pages_of_scores_add_up_to_the_csv(site):
    rows, url = [], f"{BASE}/scores.json?island=Biscoe&_size=50&_components=2"
    while url:
        page = await site.get_json(url.removeprefix("http://localhost"))
        assert len(page["rows"]) == 50 or page["next"] is None
        rows, url = rows + page["rows"], page["next_url"]
    download = await site.get(f"{BASE}/scores.csv?island=Biscoe&_components=2")
    assert download.headers["content-disposition"] == 'attachment; filename="penguins_pca.csv"'
    lines = list(csv.DictReader(io.StringIO(download.text)))
    assert len(rows) == 167
    assert [(r["rowid"], r["pc2"]) for r in rows] == [
        (int(line["rowid"]), float(line["pc2"])) for line in lines
    ]


async def test_csv_obeys_datasettes_settings(data):
    add_table(data, "long", "abc", [("x" * 2000, n % 7, n % 11) for n in range(600)])
    site_without_streaming = Site(data, settings={"allow_csv_stream": False})
    assert (
        "allow_csv_stream"
        in (await site_without_streaming.get_json(f"{BASE}/scores.csv", status=400))["error"]
    )
    small = Site(data, settings={"max_csv_mb": 1})
    assert (
        "max_csv_mb" in (await small.get_json("/data/long/-/pca/scores.csv", status=400))["error"]
    )
    assert (await small.get(f"{BASE}/scores.csv")).status_code == 200


@pytest.mark.parametrize("cors", [True, False])
async def test_cors(data, cors):
    site = Site(data, cors=cors)
    for path in (".json", ".json?_scale=x", "/scores.json", "/scores.csv", "/scree.svg", ".sql"):
        headers = (await site.get(BASE + path)).headers
        assert headers.get("access-control-allow-origin") == ("*" if cors else None)
    preflight = await site.request("OPTIONS", f"{BASE}/project.json")
    assert preflight.status_code == 200
    assert ("Content-Type" in preflight.headers.get("access-control-allow-headers", "")) == cors
    assert "access-control-allow-origin" not in (await site.get(BASE)).headers


async def test_only_anonymous_responses_may_be_cached_publicly(site):
    assert (await site.get(f"{BASE}.json")).headers["cache-control"] == "max-age=5"
    private = await site.get(f"{BASE}.json", {"id": "a"})
    assert private.headers["cache-control"] == "private, no-store"
    assert "Accept-Language" in private.headers["vary"]


async def test_every_link_keeps_base_url(data):
    site = Site(data, settings={"base_url": "/at/"})
    for path in ("", "/axes", "/variables", "/groups", "/outliers", "/steps", "/sql", "/row/1"):
        page = await site.get(BASE + path)
        content = page.text[page.text.index("<main") : page.text.index("</main>")]
        links = re.findall(r'(?:href|action)="([^"#][^"]*)"', content)
        assert links
        # A link that is only a query string keeps the current path.
        assert all(link.startswith(("/at/data", "?")) for link in links), links
        assert "/at/-/static-plugins/datasette_acp/acp.css" in page.text
    scores = await site.get_json(f"{BASE}/scores.json")
    assert scores["next_url"].startswith(f"http://localhost/at{BASE}/scores.json?")


async def test_box_opens_the_table_on_exactly_those_rows(site):
    scores = (await site.get_json(f"{BASE}/scores.json?sex=male&_size=max"))["rows"]
    inside = [r["rowid"] for r in scores if 0 <= r["pc1"] <= 2 and -1 <= r["pc2"] <= 0.5]
    link = (await site.get(f"{BASE}/rows?sex=male&_box=2,-1,0,0.5")).headers["location"]
    rows = await site.get_json(link.replace("?", ".json?_shape=array&_size=max&"))
    assert [row["rowid"] for row in rows] == inside != [], unquote(link)


async def test_box_on_a_query_lists_its_rows(site):
    redirect = await site.get("/data/-/pca/rows?sql=select+*+from+usarrests&_box=-9,-9,9,9")
    page = await site.get(redirect.headers["location"])
    assert "50 rows are in the box" in page.text
    assert "Alabama" in page.text


async def test_settings_merge_from_instance_to_table(data):
    def make_plugin_block(**settings):
        return {"plugins": {"datasette-acp": settings}}

    tables = {
        "iris": make_plugin_block(defaults={"scale": 0}),
        "usarrests": make_plugin_block(max_cells=10),
    }
    config = {"databases": {"data": {"tables": tables, **make_plugin_block(max_cells=1000)}}}
    site = Site(data, plugin={"defaults": {"ddof": 1}, "max_columns": 9}, config=config)
    assert (await site.get_json("/data/iris/-/pca.json"))["options"]["scale"] is False
    assert (await site.get_json("/data/iris/-/pca.json?_scale=1"))["options"]["scale"] is True
    assert (await site.get_json("/data/states/-/pca.json"))["options"]["ddof"] == 1
    for table, limit in [("usarrests", "cells"), ("penguins", "cells"), ("decathlon", "columns")]:
        error = await site.get_json(f"/data/{table}/-/pca.json", status=400)
        assert error["code"] == f"too_many_{limit}"


@pytest.mark.parametrize(
    "settings, level, expected_text",
    [
        ({"max_cell": 5}, "instance", "did you mean max_cells"),
        ({"workers": "two"}, "instance", "workers must be an integer"),
        ({"defaults": {"scael": 0}}, "table", "data/iris.*scael"),
        ({"cache_mb": 0}, "table", "whole instance"),
    ],
)
async def test_invalid_setting_stops_start_up(data, settings, level, expected_text):
    config = {"plugins": {"datasette-acp": settings}}
    if level == "table":
        config = {"databases": {"data": {"tables": {"iris": config}}}}
    with pytest.raises(StartupError, match=expected_text):
        await Site(data, config=config).ds.invoke_startup()


def test_datasette_runs_without_loading_numpy(data):
    code = f"""
import asyncio, sys
import datasette_acp, datasette.cli
from datasette.app import Datasette
async def main():
    site = Datasette([{str(data)!r}])
    await site.invoke_startup()
    assert "/data/iris/-/pca" in (await site.client.get("/data/iris")).text
asyncio.run(main())
assert not {{"numpy", "scipy"}} & set(sys.modules)
"""
    # Pint, which Datasette 0.65 bundles, would import numpy itself.
    guard = (
        "import sys; sys.modules['numpy'] = None; import datasette.app; del sys.modules['numpy']"
    )
    subprocess.run([sys.executable, "-c", guard + code], check=True)


async def test_demo_gives_the_textbook_figures():
    config = json.loads((ROOT / "demo.json").read_text(encoding="utf-8"))
    site = Site(immutables=[str(ROOT / "demo.db")], config=config)
    for table, percent in [("decathlon", 32.72), ("penguins", 68.84), ("height_weight", 99.63)]:
        summary = await site.get_json(f"/demo/{table}/-/pca.json")
        assert summary["components"][0]["percent"] == pytest.approx(percent, abs=0.005)


def test_demo_is_what_its_script_builds(tmp_path):
    runpy.run_path(ROOT / "scripts" / "build_demo.py")["build_demo"](tmp_path / "demo.db")
    for table in ("sqlite_master", "penguins", "decathlon", "height_weight"):
        sql = f"select * from {table}"
        assert fetch_rows(tmp_path / "demo.db", sql) == fetch_rows(ROOT / "demo.db", sql)
