"""A refresh after the source or the scores have changed, and the confirmations before a loss."""

import asyncio
import html
import re
import shutil
import sqlite3
from contextlib import closing
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
import sqlite_utils
from datasette import hookimpl
from plugins import register_plugin
from saving_support import ROWS, compute_svd_scores, to_score_matrix
from support import ROOT, ROOT_ACTOR, Site, add_table, fetch_rows, run_sql

CHANGED = "The source has changed since this save"


@pytest.fixture
def path(tmp_path):
    rows = [[index, f"row {index}", *row] for index, row in enumerate(ROWS.tolist(), 1)]
    path = tmp_path / "data.db"
    add_table(path, "t", ["id", "name", *"abc"], rows, "(id integer primary key, name, a, b, c)")
    run_sql(
        path,
        "create table keyless as select name, a, b, c from t;"
        "create view joined as select t.name, t.a, t.b, keyless.c from t join keyless using (name)",
    )
    return path


@pytest.fixture
def site(path):
    return Site(path)


async def post_json(site, url, status=200, **body):
    response = await site.post(url, ROOT_ACTOR, json=body)
    assert response.status_code == status, response.text
    return response.json()


async def get_page(site, url):
    response = await site.get(url, ROOT_ACTOR)
    assert response.status_code == 200, response.text
    return response.text


def find_link(page, text):
    return html.unescape(re.search(rf'<a href="([^"]*)">{text}', page)[1])


def list_supplementary(path, table="s"):
    return [row["a"] for row in fetch_rows(path, f"select a from {table} where supplementary")]


KEYLESS_SAVES = [
    "/data/-/pca/save?sql=select * from t&_exclude=id&",
    "/data/joined/-/pca/save?",
    "/data/keyless/-/pca/save?",
]
DELETE_EARLIER_ROWS = (
    "delete from t where id between 5 and 7; delete from keyless where rowid between 5 and 7;vacuum"
)


@pytest.mark.parametrize("kind", ["table", "view"])
@pytest.mark.parametrize("url", KEYLESS_SAVES)
async def test_a_supplementary_row_is_found_again_by_its_values(site, path, url, kind):
    await post_json(site, f"{url}_sup_row=20", 201, table="s", **{"as": kind})
    run_sql(path, DELETE_EARLIER_ROWS)
    fitted = np.delete(ROWS, [4, 5, 6, 19], axis=0)
    for _repeat in range(2):
        await post_json(site, "/data/s/-/pca/refresh")
        assert list_supplementary(path) == [ROWS[19, 0]]
        scores = to_score_matrix(fetch_rows(path, "select * from s where not supplementary"))
        assert scores == pytest.approx(compute_svd_scores(fitted), abs=1e-9)


async def test_the_report_link_follows_a_supplementary_row(site, path):
    await post_json(site, "/data/keyless/-/pca/save?_sup_row=20", 201, table="s")
    run_sql(path, DELETE_EARLIER_ROWS)
    redirect = await site.get(find_link(await get_page(site, "/data/s"), "Open"), ROOT_ACTOR)
    url = redirect.headers["location"].replace("/-/pca", "/-/pca/scores.json")
    rows = (await site.get_json(url))["rows"]
    assert [row["name"] for row in rows if row["supplementary"]] == ["row 20"]


async def test_one_of_two_identical_rows_stays_supplementary(site, path):
    run_sql(path, "insert into keyless select * from keyless where rowid = 20")
    await post_json(site, "/data/keyless/-/pca/save?_sup_row=31", 201, table="s")
    run_sql(path, f"{DELETE_EARLIER_ROWS}; alter table keyless add note")
    await post_json(site, "/data/s/-/pca/refresh")
    assert list_supplementary(path) == [ROWS[19, 0]]


@pytest.mark.parametrize("kind", ["table", "view"])
async def test_a_record_without_row_values_takes_them_from_its_scores(site, path, kind):
    await post_json(site, "/data/keyless/-/pca/save?_sup_row=20", 201, table="s", **{"as": kind})
    run_sql(path, "alter table _acp_analyses drop details; update _acp_analyses set format = 1")
    run_sql(path, DELETE_EARLIER_ROWS)
    await post_json(site, "/data/s/-/pca/refresh")
    assert list_supplementary(path) == [ROWS[19, 0]]


@pytest.mark.parametrize("url", ["/data/t/-/pca/save?", *KEYLESS_SAVES])
async def test_a_deleted_supplementary_row_is_omitted(site, path, url):
    await post_json(site, f"{url}_sup_row=20", 201, table="s")
    run_sql(path, "delete from t where id = 20; delete from keyless where rowid = 20; vacuum")
    response = await site.post("/data/s/-/pca/refresh", ROOT_ACTOR, data={})
    messages = site.ds.unsign(response.cookies["ds_messages"], "messages")
    assert "1 supplementary row was deleted or edited" in messages[1][0]
    expected = compute_svd_scores(np.delete(ROWS, 19, axis=0))
    assert to_score_matrix(fetch_rows(path, "select * from s")) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    "change",
    [
        "delete from t where id = 30; insert into t values (null, 'new', 1, 2, 3)",
        "update t set name = 'row 0' where id = 9",
        "update t set b = b + 1e-9 where id = 15",
    ],
)
async def test_the_page_reports_a_changed_source_until_a_refresh(site, path, change):
    await post_json(site, "/data/t/-/pca/save", 201)
    run_sql(path, "insert into keyless values ('elsewhere', 1, 2, 3); vacuum")
    assert CHANGED not in await get_page(site, "/data/t_pca")
    run_sql(path, change)
    page = await get_page(site, "/data/t_pca")
    assert re.search(rf'{CHANGED}[^<]*</p>\s*<form method="post" action="[^"]*/refresh"', page)
    assert "fitted again on today" in page
    await post_json(site, "/data/t_pca/-/pca/refresh")
    assert CHANGED not in await get_page(site, "/data/t_pca")
    assert fetch_rows(path, "select name from sqlite_master where type = 'trigger'") == []


async def test_a_reused_key_is_detected_in_a_large_source(site, path):
    run_sql(path, "update t set name = printf('%.*c', 200000, 'x')")
    await post_json(site, "/data/t/-/pca/save", 201)
    assert CHANGED not in await get_page(site, "/data/t_pca")
    run_sql(path, "delete from t where id = 30; insert into t values (null, 'new', 1, 2, 3)")
    assert CHANGED in await get_page(site, "/data/t_pca")


@pytest.mark.parametrize(("body", "statuses"), [("json", (201, 200)), ("data", (302, 302))])
async def test_a_double_click_succeeds_twice(site, path, body, statuses):
    await site.ds.invoke_startup()
    for url, status in zip(
        ("/data/t/-/pca/save", "/data/t_pca/-/pca/delete"), statuses, strict=True
    ):
        requests = [site.post(url, ROOT_ACTOR, **{body: {}}) for _click in range(2)]
        assert [response.status_code for response in await asyncio.gather(*requests)] == [
            status
        ] * 2
    assert fetch_rows(path, "select name from sqlite_master where name like '%_pca'") == []


async def test_a_double_click_succeeds_if_the_second_request_authenticates_slowly(site):
    await post_json(site, "/data/t/-/pca/save", 201)
    has_arrived, has_first_finished = asyncio.Event(), asyncio.Event()

    class SlowAuthentication:
        @hookimpl(tryfirst=True)
        async def actor_from_request(self, request):
            if "x-slow" in request.headers:
                has_arrived.set()
                await has_first_finished.wait()

    url = "/data/t_pca/-/pca/delete"
    with register_plugin(SlowAuthentication()):
        second = asyncio.create_task(site.post(url, ROOT_ACTOR, json={}, headers={"x-slow": "1"}))
        await has_arrived.wait()
        first = await site.post(url, ROOT_ACTOR, json={})
        has_first_finished.set()
        assert (first.status_code, (await second).status_code) == (200, 200)


async def test_a_later_json_request_is_not_a_double_click(site):
    await post_json(site, "/data/t/-/pca/save", 201)
    await post_json(site, "/data/t/-/pca/save", 409)
    await post_json(site, "/data/t_pca/-/pca/delete")
    await post_json(site, "/data/t_pca/-/pca/delete", 404)


async def test_delete_lists_what_it_removes_before_it_does(site, path):
    await post_json(site, "/data/t/-/pca/save", 201, loadings=True)
    run_sql(path, "alter table t_pca add note; create index mine on t_pca (pc1)")
    assert '<form method="get" action="/data/t_pca/-/pca/delete">' in await get_page(
        site, "/data/t_pca"
    )
    url = "/data/t_pca/-/pca/delete"
    unconfirmed = await site.post(url, ROOT_ACTOR, data={})
    assert unconfirmed.status_code == 409
    for page in (await get_page(site, url), unconfirmed.text):
        assert re.findall(r"<li>(?:the|your) (.*?)</li>", page) == [
            "scores, “t_pca”",
            "loadings, “t_pca_loadings”",
            "changes to the columns of “t_pca”: “note”",
            "indexes and triggers: “mine”",
        ]
    assert "another name" not in (await post_json(site, url, 409))["error"]
    assert (await site.get(url)).status_code == 403
    assert (await post_json(site, url, confirm=True))["deleted"] == ["t_pca", "t_pca_loadings"]


@pytest.mark.parametrize(
    "edit",
    [
        "update s set pc2 = 0 where rowid = 3",
        "update s set name = 'row x' where rowid = 3",
        "delete from s where rowid = 3",
        "update s_loadings set mean = 0",
    ],
)
async def test_a_refresh_asks_before_it_discards_an_edit(site, path, edit):
    await post_json(site, "/data/keyless/-/pca/save", 201, table="s", loadings=True)
    original = fetch_rows(path, "select * from s")
    run_sql(path, edit)
    edited = fetch_rows(path, "select * from s")
    url = "/data/s/-/pca/refresh"
    assert (await post_json(site, url, 409))["code"] == "rows_edited"
    page = (await site.post(url, ROOT_ACTOR, data={})).text
    assert "the edits made to the rows of “s" in page and 'name="confirm" value="1"' in page
    assert fetch_rows(path, "select * from s") == edited
    assert (await site.post(url, ROOT_ACTOR, data={"confirm": "1"})).status_code == 302
    assert fetch_rows(path, "select * from s") == original


async def test_the_page_shows_the_filter_and_the_saved_axes(site, path):
    await post_json(site, "/data/t/-/pca/save?id__lt=21", 201, table="early")
    page = await get_page(site, "/data/early")
    assert re.search(r"PCA of “t”, saved on [^<]*<strong>Filtered: id &lt; 21</strong>", page)
    report = await get_page(site, find_link(page, "Open the report</a>"))
    assert 'name="table" value="early"' in report and '"replace" value="1" checked' in report
    assert 'name="table" value="t_pca"' in await get_page(site, "/data/t/-/pca?id__lt=22")
    run_sql(path, "update t set a = -a")
    row = re.search(r'<th scope="row">a</th>(.*?)</tr>', await get_page(site, "/data/early"))[1]
    expected = np.corrcoef(ROWS[:20, 0], compute_svd_scores(ROWS[:20]).T)[0, 1:]
    actual = [float(text.replace("−", "-")) for text in re.findall(r"<td>(.*?)</td>", row)]
    assert actual == pytest.approx(expected, abs=0.005)


async def test_a_dropped_source_is_named(site, path):
    await post_json(site, "/data/keyless/-/pca/save", 201, table="s")
    run_sql(path, "drop view joined; drop table keyless")
    response = await site.post("/data/s/-/pca/refresh", ROOT_ACTOR, data={})
    assert response.status_code == 404
    assert "saved from “keyless”, which no longer exists" in response.text


async def test_the_example_join_has_distinct_column_names(site, path):
    run_sql(path, "alter table t add PC1 default 'mine'; alter table t add scores_pc1")
    await post_json(site, "/data/t/-/pca/save", 201)
    link = find_link(await get_page(site, "/data/t_pca"), "Join")
    with closing(sqlite3.connect(path)) as connection:
        cursor = connection.execute(parse_qs(urlsplit(link).query)["sql"][0])
        names = [column[0].lower() for column in cursor.description]
    assert len(set(names)) == len(names) == 10


async def test_the_record_is_hidden_and_is_dropped_when_empty(site, path):
    await post_json(site, "/data/t/-/pca/save", 201)
    page = await get_page(site, "/data")
    assert 'href="/data/_acp_analyses"' not in page and "from _acp_analyses" not in page
    await post_json(site, "/data/t_pca/-/pca/delete")
    assert fetch_rows(path, "select name from sqlite_master where name like '%acp%'") == []


async def test_a_renamed_key_breaks_no_page(site, path):
    run_sql(path, "drop view joined")
    await post_json(site, "/data/t/-/pca/save", 201)
    with closing(sqlite_utils.Database(path)) as database:
        database["t"].transform(rename={"id": "ident"})
    for suffix in ("", "/3", ".json?_labels=on", "?_facet=id", ".csv?_label=id", "/-/pca.json"):
        assert (await site.get(f"/data/t_pca{suffix}")).status_code == 200, suffix
    assert (await site.get("/data/t")).status_code == 200
    await post_json(site, "/data/t_pca/-/pca/refresh")
    assert "row 3" in await get_page(site, "/data/t_pca.json?_labels=on")


async def test_the_banner_has_no_inline_style(site):
    await post_json(site, "/data/t/-/pca/save", 201)
    banner = re.search(
        r"<link[^>]*acp-saved.*?</section>", await get_page(site, "/data/t_pca"), re.S
    )[0]
    assert "<style" not in banner and "style=" not in banner
    assert ".acp-saved {" in await get_page(site, re.search(r'href="(.*?)"', banner)[1])


async def test_a_format_1_database_takes_new_saves_beside_its_own(tmp_path):
    path = shutil.copy(ROOT / "tests" / "stored" / "format-1.db", tmp_path / "old.db")
    site = Site(path)
    await post_json(site, "/old/sizes/-/pca/save", 201, table="new")
    for name in ("new", "sizes_pca"):
        await post_json(site, f"/old/{name}/-/pca/refresh")
    formats = fetch_rows(path, "select format, count(*) as n from _acp_analyses group by 1")
    assert formats == [{"format": 1, "n": 3}, {"format": 2, "n": 2}]
    assert (await site.get("/old/wages_pca")).status_code == 403
