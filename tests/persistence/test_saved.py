"""A saved table's page, refreshing and deleting, and databases saved by earlier versions."""

import html
import re
import shutil
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
from saving_support import (
    ROWS,
    compute_svd_scores,
    dump_database,
    list_schema_names,
    to_score_matrix,
)
from support import ROOT, ROOT_ACTOR, Site, add_table, fetch_rows, run_sql

EXPECTED = compute_svd_scores(ROWS)


@pytest.fixture
def path(tmp_path):
    rows = [[index, "<i>", *row] for index, row in enumerate(ROWS.tolist(), 1)]
    definition = "(id integer primary key, name, a, b, c)"
    return add_table(tmp_path / "data.db", "t", ["id", "name", *"abc"], rows, definition)


async def post_json(site, url, status=200, **body):
    response = await site.post(url, ROOT_ACTOR, json=body)
    assert response.status_code == status, response.text
    return response.json()


async def get_banner(site, url, actor=None):
    response = await site.get(url, actor)
    assert response.status_code == 200, response.text
    actual = re.search(r'<section class="acp-saved".*?</section>', response.text, re.DOTALL)
    return actual and actual[0]


def find_link(banner, text):
    return html.unescape(re.search(rf'<a href="([^"]*)">{text}', banner)[1])


def find_linked_sql(banner, text):
    return parse_qs(urlsplit(find_link(banner, text)).query)["sql"][0]


@pytest.mark.parametrize("kind", ["table", "view"])
async def test_the_page_shows_the_source_of_scores_and_joins_them(path, kind):
    site = Site(path)
    await post_json(site, "/data/t/-/pca/save?name=<i>&_ddof=0&_flip=2", 201, **{"as": kind})
    banner = await get_banner(site, "/data/t_pca")
    share = 100 * EXPECTED[:, 0].var() / 3
    assert re.search(r"cores from the PCA of “t”, \w+ on 20\d\d-\d\d-\d\d \d\d:\d\d UTC", banner)
    assert f"pc1&nbsp;{share:.1f}%" in banner
    assert "<code>name</code> &lt;i&gt;" in banner and "<code>_flip</code> 2" in banner
    assert "<form" not in banner and "<form" in await get_banner(site, "/data/t_pca", ROOT_ACTOR)
    assert (await site.get(find_link(banner, "Join"))).status_code == 200
    joined = fetch_rows(path, find_linked_sql(banner, "Join"))
    order = np.argsort(-EXPECTED[:, 0])
    assert [row["a"] for row in joined] == ROWS[order, 0].tolist()
    report = find_link(banner, "Open the report").replace("/-/pca", "/-/pca/scores.json")
    scores = to_score_matrix((await site.get_json(report))["rows"])
    assert scores == pytest.approx(EXPECTED * [1, -1, 1], abs=1e-9)
    assert await get_banner(site, "/data/t") is None


async def test_the_banner_keeps_the_tables_own_description(path):
    described = {"databases": {"data": {"tables": {"t_pca": {"description": "Mine & only"}}}}}
    site = Site(path, config=described, metadata=described)
    await post_json(site, "/data/t/-/pca/save", 201, loadings=True)
    for _request in range(2):
        page = (await site.get("/data/t_pca")).text
        assert (page.count("Mine &amp; only"), page.count('<section class="acp-saved"')) == (1, 1)
    assert "Loadings from the PCA" in await get_banner(site, find_link(page, "See the loadings"))


async def test_keyless_scores_are_ranked_and_sql_is_offered_only_where_allowed(site, data):
    await post_json(site, "/data/iris/-/pca/save", 201)
    ranked = fetch_rows(data, find_linked_sql(await get_banner(site, "/data/iris_pca"), "Rank"))
    assert ranked[0]["Petal.Length"] == 6.9
    closed = Site(data, config={"allow_sql": False})
    assert "Rank" not in await get_banner(closed, "/data/iris_pca")


@pytest.mark.parametrize("kind", ["table", "view"])
async def test_refresh_refits_and_preserves_the_sign_of_each_axis(tmp_path, kind):
    # On pc1, a first outweighs b and c and then does not: the sign rule alone would flip the axis.
    generator = np.random.default_rng(3)
    factor, noise = generator.normal(size=(60, 1)), generator.normal(size=(60, 3)) / 10
    before, after = factor * [3, -1, -1] + noise, factor * [3, -2, -2] + noise
    path = add_table(tmp_path / "data.db", "t", "abc", before.tolist())
    site = Site(path)
    await post_json(site, "/data/t/-/pca/save?_scale=0", 201, **{"as": kind})
    run_sql(path, "drop table t")
    add_table(path, "t", "abc", after[:50].tolist())
    unaligned = to_score_matrix((await site.get_json("/data/t/-/pca/scores.json?_scale=0"))["rows"])
    assert np.corrcoef(unaligned[:, 0], factor[:50, 0])[0, 1] < -0.99
    for _repetition in range(2):
        assert (await post_json(site, "/data/t_pca/-/pca/refresh"))["rows"] == 50
        refreshed = to_score_matrix(fetch_rows(path, "select * from t_pca"))
        assert refreshed[:, 0] == pytest.approx(-unaligned[:, 0], abs=1e-9)
    assert "<code>_flip</code> 1" in await get_banner(site, "/data/t_pca")


async def test_refresh_repeats_the_options_whatever_the_publishers_defaults(path):
    run_sql(path, "insert into t values (99, 'gap', null, 1, 1)")
    site = Site(path, plugin={"defaults": {"missing": "mean", "ddof": 1, "flip": [1]}})
    await post_json(site, "/data/t/-/pca/save?_missing=drop&_ddof=0&_flip=", 201)
    await post_json(site, "/data/t_pca/-/pca/refresh")
    assert to_score_matrix(fetch_rows(path, "select * from t_pca")) == pytest.approx(
        EXPECTED, abs=1e-9
    )


async def test_a_refresh_needs_only_the_columns_that_make_the_scores(path):
    run_sql(path, "alter table t add kind; alter table t add d; update t set kind = id % 2, d = id")
    site = Site(path)
    await post_json(site, "/data/t/-/pca/save?_group=kind&_sup_column=d&_row_label=name", 201)
    run_sql(path, "alter table t drop kind; alter table t drop d; alter table t drop name")
    await site.get_json(
        find_link(await get_banner(site, "/data/t_pca"), "Open").replace("?", ".json?")
    )
    await post_json(site, "/data/t_pca/-/pca/refresh")
    run_sql(path, "alter table t drop c")
    assert (await post_json(site, "/data/t_pca/-/pca/refresh", 400))["code"] == "unknown_column"
    assert to_score_matrix(fetch_rows(path, "select * from t_pca")) == pytest.approx(
        EXPECTED, abs=1e-9
    )


async def test_the_report_runs_its_formula_on_an_immutable_database(path):
    site = Site(immutables=[str(path)])
    run = find_link((await site.get("/data/t/-/pca/sql")).text, "Run it")
    rows = await site.get_json(run.replace("?", ".json?_shape=array&", 1))
    assert to_score_matrix(rows) == pytest.approx(EXPECTED, abs=1e-9)


async def test_the_banners_buttons_refresh_and_delete(path):
    site = Site(path)
    await post_json(site, "/data/t/-/pca/save", 201, loadings=True)
    banner = await get_banner(site, "/data/t_pca", ROOT_ACTOR)
    refresh, delete = re.findall(r'action="([^"]*)"', banner)
    run_sql(path, "delete from t where id > 20; alter table t_pca add note")
    response = await site.post(refresh, ROOT_ACTOR, data={})
    assert (
        response.status_code == 409 and "have changed since it was saved (“note”)" in response.text
    )
    run_sql(path, "alter table t_pca drop note")
    assert (await site.post(refresh, ROOT_ACTOR, data={})).headers["location"] == "/data/t_pca"
    assert to_score_matrix(fetch_rows(path, "select * from t_pca")) == pytest.approx(
        compute_svd_scores(ROWS[:20])
    )
    assert (await site.post(delete, ROOT_ACTOR, data={})).headers["location"] == "/data"
    assert list_schema_names(path) == {"t"}


@pytest.mark.parametrize("action", ["refresh", "delete"])
async def test_only_saved_scores_are_refreshed_or_deleted(path, action):
    site, before = Site(path), dump_database(path)
    for url in (f"/data/t/-/pca/{action}", f"/data/-/pca/{action}?sql=select+1"):
        assert (await post_json(site, url, 409))["code"] == "not_saved"
    assert dump_database(path) == before


@pytest.mark.parametrize("kind", ["table", "view"])
async def test_a_renamed_source_is_followed(path, kind):
    site = Site(path)
    await post_json(site, "/data/t/-/pca/save", 201, **{"as": kind})
    run_sql(path, "alter table t rename to u; delete from u where id > 20")
    assert "PCA of “u”" in await get_banner(site, "/data/t_pca")
    assert (await post_json(site, "/data/t_pca/-/pca/refresh"))["rows"] == 20


async def test_renamed_scores_are_still_ours(path):
    site = Site(path)
    await post_json(site, "/data/t/-/pca/save", 201)
    run_sql(path, "alter table t_pca rename to mine; create table t_pca as select * from mine")
    assert await get_banner(site, "/data/t_pca") is None
    assert len(
        fetch_rows(path, find_linked_sql(await get_banner(site, "/data/mine"), "Join"))
    ) == len(ROWS)
    assert (await post_json(site, "/data/mine/-/pca/refresh"))["table"] == "mine"


async def test_a_source_made_again_without_its_key_breaks_no_page(path):
    site = Site(path)
    await post_json(site, "/data/t/-/pca/save", 201)
    run_sql(path, "drop table t; create table t (name, a, b, c)")
    assert "Rank the rows" in await get_banner(site, "/data/t_pca")


async def test_a_dropped_source_breaks_no_page(path):
    site = Site(path, config={"databases": {"data": {"tables": {"t": {"label_column": "name"}}}}})
    await post_json(site, "/data/t/-/pca/save", 201)
    run_sql(path, "drop table t")
    for url in ("/", "/data", "/data/t_pca", "/data/t_pca/3", "/data/t_pca.json?_labels=on"):
        assert (await site.get(url)).status_code == 200, url
    await post_json(site, "/data/t_pca/-/pca/refresh", 404)
    assert len(fetch_rows(path, "select * from t_pca")) == len(ROWS)
    assert (await post_json(site, "/data/t_pca/-/pca/delete"))["deleted"] == ["t_pca"]


async def test_a_view_whose_source_is_dropped_breaks_no_other_page_and_can_be_deleted(path):
    run_sql(path, "create table other as select * from t")
    site = Site(path)
    await post_json(site, "/data/t/-/pca/save", 201, **{"as": "view"})
    run_sql(path, "drop table t")
    await post_json(site, "/data/other/-/pca/save", 201)
    for url in ("/", "/data", "/data/other_pca"):
        assert (await site.get(url)).status_code == 200, url
    assert "no such table" in (await site.get_json("/data/t_pca/-/pca.json", status=400))["error"]
    assert (await post_json(site, "/data/t_pca/-/pca/delete"))["deleted"] == ["t_pca"]


async def test_a_saved_tables_links_keep_base_url(path):
    site = Site(path, settings={"base_url": "/pre/"})
    save_response = await site.post("/data/t/-/pca/save", ROOT_ACTOR, data={"loadings": "1"})
    assert save_response.headers["location"] == "/pre/data/t_pca"
    banner = await get_banner(site, "/data/t_pca", ROOT_ACTOR)
    links = re.findall(r'(?:href|action)="([^"]*)"', banner)
    assert len(links) == 5 and all(url.startswith("/pre/data") for url in links)


@pytest.mark.parametrize(
    "corrupting_sql",
    [
        "drop table _acp_analyses",
        "delete from _acp_analyses",
        "update _acp_analyses set format = 99",
        "update _acp_analyses set options = 'oops'",
        "update _acp_analyses set options = '[3]'",
        "update _acp_analyses set percent = '[\"a\"]'",
        "update _acp_analyses set columns = '[]'",
        "alter table _acp_analyses drop percent",
    ],
)
async def test_without_a_usable_record_scores_are_shown_and_not_modified(path, corrupting_sql):
    site = Site(path)
    await post_json(site, "/data/t/-/pca/save", 201)
    run_sql(path, corrupting_sql)
    assert await get_banner(site, "/data/t_pca") is None
    await post_json(site, "/data/t_pca/-/pca/refresh", 409)
    await post_json(site, "/data/t/-/pca/save", 409, replace=True)


@pytest.mark.parametrize("version", [1, 2])
async def test_a_database_in_each_stored_format_still_opens(tmp_path, version):
    path = shutil.copy(ROOT / "tests" / "stored" / f"format-{version}.db", tmp_path / "old.db")
    site = Site(path)
    for name in ("sizes_pca", "sizes_pca_loadings", "sizes_live"):
        assert "PCA of “sizes”" in await get_banner(site, f"/old/{name}")
    # Made from a private table that was then dropped.
    for name in ("wages_pca", "_acp_analyses"):
        assert (await site.get(f"/old/{name}")).status_code == 403
        assert (await site.get(f"/old/{name}", {"id": "payroll"})).status_code == 200
    # Made from a private view: it follows that view only while the view is unchanged.
    assert (await site.get("/old/picked_pca")).status_code == 200
    run_sql(path, "drop view picked; create view picked as select * from sizes where id > 5")
    assert (await site.get("/old/picked_pca")).status_code == 403
    sizes = np.array([list(row.values()) for row in fetch_rows(path, "select a, b, c from sizes")])
    expected = compute_svd_scores(sizes[:-1]) * [1, -1, 1]
    for name in ("sizes_pca", "sizes_live"):
        assert to_score_matrix(fetch_rows(path, f"select * from {name}")) == pytest.approx(expected)
        await post_json(site, f"/old/{name}/-/pca/refresh")
        assert to_score_matrix(fetch_rows(path, f"select * from {name}")) == pytest.approx(expected)
    await post_json(site, "/old/sizes_pca/-/pca/delete")
    assert "sizes_pca_loadings" not in list_schema_names(path)


async def test_the_details_and_the_pipeline_of_stored_format_2_are_read(tmp_path):
    path = shutil.copy(ROOT / "tests" / "stored" / "format-2.db", tmp_path / "old.db")
    site = Site(path)
    assert "has changed" not in await get_banner(site, "/old/picked_aside")
    run_sql(path, "delete from sizes where id = 3")
    await post_json(site, "/old/picked_aside/-/pca/refresh")
    assert fetch_rows(path, "select id from picked_aside where supplementary") == [{"id": 7}]
    sql = "select acp_project('points_pca', v), embedding from points join points_pca using (id)"
    rows = (await site.ds.get_database("old").execute(sql)).rows
    actual, expected = (np.frombuffer(b"".join(blobs), "<f4") for blobs in zip(*rows, strict=True))
    assert len(actual) == 18 and actual == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("key", ["", "primary key"])
async def test_latin_1_text_is_saved_byte_for_byte_and_joins(data, key):
    run_sql(
        data,
        f"create table towns (name text {key}, a, b);"
        "insert into towns select rowid || cast(iif(rowid % 2, x'e9', 'é') as text), Murder, Rape "
        "from usarrests",
    )
    response = await Site(data).post("/data/towns/-/pca/save", ROOT_ACTOR, json={})
    assert response.status_code == 201, response.text
    assert fetch_rows(data, "select count(*) as n from towns join towns_pca using (name)") == [
        {"n": 50}
    ]
