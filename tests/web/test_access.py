"""Every route against every kind of restriction, after an allowed visitor has warmed the cache."""

import re
import shutil
from dataclasses import dataclass, field
from itertools import product

import pytest
from datasette import hookimpl
from datasette.filters import FilterArguments
from plugins import register_plugin
from saving_support import ROWS, dump_database
from support import IS_V1, Site, add_table, run_sql

from datasette_acp.figures import FIGURES
from datasette_acp.report.pages import SECTIONS
from datasette_acp.web.routes import ROUTES
from datasette_acp.web.views import pages

OWNER, OUTSIDER = {"id": "owner"}, {"id": "outsider"}
ONLY_OWNER = {"id": "owner"}
SECRET = "Zanzibar"  # in every row's name, so any leak of a label shows
BOXES = ["/rows", "/selection", "/selection.json", "/selection.csv"]
GET_ROUTES = [
    *(name and f"/{name}" for name in SECTIONS),
    *(f"/{name}.svg" for name in FIGURES),
    *(".json", ".sql", "/scores.json", "/scores.csv", "/row/2", "/row/2.json"),
    *BOXES,
    *("/scale", "/apply"),
]
POSTS = {"/project.json": {"rows": [{"a": 1, "b": 2, "c": 3}]}, "/save": {"table": "made"}}
ON_SAVED = ["/report", "/refresh", "/delete"]
# The table has no periods, ordered variables or active categories.
UNDRAWABLE = ["/timeline.svg", "/loadings.svg", "/levels.svg", "/associations.svg"]
REDIRECTS = ["/rows", "/scale", "/apply"]
SQL = "select * from t"
BOX = "&_box=-9,-9,9,9"
ROUTE_ARGUMENTS = {
    **dict.fromkeys(BOXES, BOX),
    "/biplot.svg": "&_viewport=-1,-1,1,1",
    "/scale": "&_answer_column=c&_answer=low&_answer_score=1&_answer=high&_answer_score=2",
}


@pytest.fixture(scope="module")
def template_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("access") / "data.db"
    rows = [
        [index, f"{SECRET} {index}", index % 2 + 1, *row]
        for index, row in enumerate(ROWS.tolist(), 1)
    ]
    definition = "(id integer primary key, name text, team references teams (id), a, b, c)"
    add_table(path, "t", ["id", "name", "team", *"abc"], rows, definition)
    run_sql(
        path,
        """
        create table teams (id integer primary key, name text);
        insert into teams values (1, 'Kestrels'), (2, 'Otters');
        create table rounds (id integer primary key);
        insert into rounds values (1);
        create table picks (t_id references t (id), round integer references rounds (id));
        insert into picks select id, 1 from t where id < 20;
        create view v as select * from t;
        create table vectors (id integer primary key, embedding);
        insert into vectors
        select id, json_array(a, b, c, a * b, b * c, a * c, a * a, b * b) from t;
        """,
    )
    return path


@pytest.fixture
def path(template_path, tmp_path):
    return shutil.copy(template_path, tmp_path / "data.db")


def make_database_config(**block):
    return {"databases": {"data": block}}


def make_private_config(table):
    return make_database_config(tables={table: {"allow": ONLY_OWNER}})


def make_token_actor(**restrictions):
    return {**OWNER, "token": "dstok", "_r": restrictions}


@dataclass
class Case:
    config: dict
    base: str = "/data/t/-/pca"
    query: str = ""
    refused: tuple = (None, OUTSIDER)
    site: dict = field(default_factory=dict)
    # A plain filter exposes nothing that the source does not, so its scores stay public.
    hides_scores: bool = True
    status: int = 403


THROUGH = '_through={"table":"picks","column":"round","value":"1"}'
CASES = {
    "instance": Case({"allow": ONLY_OWNER}),
    "database": Case(make_database_config(allow=ONLY_OWNER)),
    "table": Case(make_private_config("t")),
    "table, in another case": Case(make_private_config("T")),
    "view": Case(make_private_config("v"), "/data/v/-/pca"),
    # Datasette 1.0 reports a private junction table as it reports a missing one.
    "through": Case(make_private_config("picks"), query=THROUGH, status=400 if IS_V1 else 403),
    "sql": Case({"allow_sql": ONLY_OWNER}, "/data/-/pca", f"sql={SQL}"),
    "sql, private database": Case(
        make_database_config(allow=ONLY_OWNER), "/data/-/pca", f"sql={SQL}"
    ),
    "where": Case({"allow_sql": ONLY_OWNER}, query="_where=id<25", hides_scores=False),
    "sup_where": Case({"allow_sql": ONLY_OWNER}, query="_sup_where=id<3", hides_scores=False),
    "where, with a subquery": Case(
        {**make_private_config("picks"), "allow_sql": ONLY_OWNER},
        query="_where=id in (select t_id from picks)",
    ),
    "stored query": Case(
        make_database_config(queries={"q": {"sql": SQL, "allow": ONLY_OWNER}}), "/data/q/-/pca"
    ),
    "stored query, private database": Case(
        make_database_config(allow=ONLY_OWNER, queries={"q": SQL}), "/data/q/-/pca"
    ),
}
if IS_V1:
    CASES |= {
        "default deny": Case({"allow": ONLY_OWNER}, site={"default_deny": True}),
        "permissions block": Case(
            make_database_config(tables={"t": {"permissions": {"view-table": ONLY_OWNER}}})
        ),
        "untrusted stored query": Case(
            {
                **make_database_config(queries={"q": {"sql": SQL, "is_trusted": False}}),
                "allow_sql": ONLY_OWNER,
            },
            "/data/q/-/pca",
        ),
        "token": Case(
            {},
            refused=(
                make_token_actor(a=["vi", "vd", "acp-save"]),
                make_token_actor(r={"data": {"teams": ["vt"], "made": ["vt", "acp-save"]}}),
            ),
        ),
    }


def test_every_route_is_covered():
    covered = [*GET_ROUTES, *POSTS, *ON_SAVED]
    assert [r.pattern for r in ROUTES if not any(re.fullmatch(r.pattern, p) for p in covered)] == []


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
async def test_every_route_is_refused_after_the_cache_is_warm(path, case):
    site = Site(path, config=case.config, plugin={"allow_save": {"id": "*"}}, **case.site)

    async def request_route(route, actor):
        if route == "/report":
            return await site.get("/data/made/-/pca/report", actor)
        if route in ON_SAVED:
            return await site.post(f"/data/made/-/pca{route}", actor, json={})
        url = f"{case.base}{route}?{case.query}&_clusters=2&_column=a&_column=b"
        if route in POSTS:
            return await site.post(url, actor, json=POSTS[route])
        return await site.get(url + ROUTE_ARGUMENTS.get(route, ""), actor)

    async def assert_refused(route):
        for actor in case.refused:
            response = await request_route(route, actor)
            assert response.status_code == (403 if route in ON_SAVED else case.status), route
            assert SECRET not in response.text

    for route in [*GET_ROUTES, *POSTS]:
        # Clusters have no formula, which is an error of another kind.
        error_statuses = dict.fromkeys([".sql", *UNDRAWABLE], (400,))
        expected = {**error_statuses, "/save": [201], **dict.fromkeys(REDIRECTS, (302,))}.get(
            route, [200]
        )
        assert (await request_route(route, OWNER)).status_code in expected, route
        await assert_refused(route)
    before = dump_database(path)
    for route in ON_SAVED if case.hides_scores else ["/refresh"]:
        await assert_refused(route)
    assert dump_database(path) == before
    for url in ("/data/made", "/data/made.json", "/data/made/-/pca.json", "/data/_acp_analyses"):
        assert (await site.get(url, OWNER)).status_code == 200, url
        for actor in case.refused:
            assert (await site.get(url, actor)).status_code == (403 if case.hides_scores else 200)
    for route in ON_SAVED:
        assert (await request_route(route, OWNER)).status_code == (
            302 if route == "/report" else 200
        ), route


PROJECTION = "acp_project('small', '[1, 2, 3, 4, 5, 6, 7, 8]')"
PROJECTION_SQL = f"select *, length({PROJECTION}) as size from t"
PROJECTION_URLS = {
    "sql": f"/data{'/-/query' * IS_V1}.json?sql={PROJECTION_SQL}",
    "table filter": f"/data/t.json?_where=length({PROJECTION})",
    "stored query": "/data/q.json",
    "analysis of sql": f"/data/-/pca.json?sql={PROJECTION_SQL}",
    "analysis filter": f"/data/t/-/pca.json?_where=length({PROJECTION})",
    "analysis sup_where": f"/data/t/-/pca.json?_sup_where=id = length({PROJECTION})",
    "analysis of a stored query": "/data/q/-/pca.json",
    "saved vectors": "/data/small.json",
}


@pytest.mark.parametrize("url", PROJECTION_URLS.values(), ids=PROJECTION_URLS)
async def test_acp_project_is_reached_only_through_permitted_sql(path, url):
    """The function checks no permission itself, so each way of running SQL must."""
    config = make_database_config(
        tables={"vectors": {"allow": ONLY_OWNER}},
        queries={"q": {"sql": PROJECTION_SQL, "allow": ONLY_OWNER}},
    )
    site = Site(path, config={**config, "allow_sql": ONLY_OWNER}, plugin={"allow_save": ONLY_OWNER})
    body = {"table": "small", "as": "vector"}
    response = await site.post("/data/vectors/-/pca/save?_vector=embedding", OWNER, json=body)
    assert response.status_code == 201, response.text
    await site.get_json(url, OWNER)
    for actor in (None, OUTSIDER):
        assert (await site.get(url, actor)).status_code == 403


async def test_a_progress_ticket_grants_no_access(path, monkeypatch):
    monkeypatch.setattr(pages, "PROGRESS_TIMEOUT_SECONDS", 0)
    site = Site(path, config=make_private_config("t"))
    progress = await site.request("GET", "/data/t/-/pca", OWNER)
    assert progress.status_code == 202
    next_url = progress.headers["refresh"].partition("url=")[2]
    assert (await site.get(next_url, OUTSIDER)).status_code == 403
    other_table = await site.get(next_url.replace("/t/", "/picks/"), OUTSIDER)
    assert SECRET not in other_table.text
    assert SECRET in (await site.get(next_url, OWNER)).text


async def test_labels_from_a_private_table_are_not_shown(path):
    site = Site(path, config=make_private_config("teams"))
    assert "Kestrels" in (await site.get("/data/t/-/pca/groups?_group=team", OWNER)).text
    for route in GET_ROUTES:
        url = f"/data/t/-/pca{route}?_group=team&_clusters=2&_extra=description"
        await site.get(url, OWNER)
        assert "Kestrels" not in (await site.get(url, OUTSIDER)).text, route


class FirstRowsForOutsiders:
    __name__ = "FirstRowsForOutsiders"

    @hookimpl
    def filters_from_request(self, request, table):
        return FilterArguments(["id < 20"]) if request.actor == OUTSIDER else None


async def test_rows_that_a_plugin_hides_show_on_no_route(path):
    run_sql(path, "update t set name = 'Hush' || id, team = 'Hush' where id >= 20")
    site = Site(path)
    queries = ["_clusters=2&_extra=outliers&_find=u", "_compare=25&_sup_row=25"]
    with register_plugin(FirstRowsForOutsiders()):
        assert "Hush" in (await site.get("/data/t/-/pca/row/25", OWNER)).text
        for route, query in product([*GET_ROUTES, "/row/25", "/row/25.json"], queries):
            url = f"/data/t/-/pca{route}?_group=team&_box=-9,-9,9,9&{query}"
            await site.get(url, OWNER)
            assert "Hush" not in (await site.get(url, OUTSIDER)).text, url


async def test_hidden_sql_shows_on_no_route(path):
    hidden = {"sql": f"{SQL} where name != 'Hush'", "hide_sql": True}
    site = Site(path, config=make_database_config(queries={"q": hidden}))
    for route in GET_ROUTES:
        response = await site.get(f"/data/q/-/pca{route}")
        assert (response.status_code == 403) == (route == ".sql")
        assert "Hush" not in response.text, route


async def test_a_private_table_is_not_reached_under_an_equivalent_name(path):
    site = Site(path, config=make_private_config("t"))
    for name in ("T", "main~2Et", "t~0A", "~22t~22", "t+"):
        assert (await site.get(f"/data/{name}/-/pca.json")).status_code in (403, 404), name


async def test_another_site_cannot_save(path):
    site = Site(path, plugin={"allow_save": True})
    cookie = "ds_actor=" + site.ds.sign({"a": OWNER}, "actor")
    cross_site = {"sec-fetch-site": "cross-site", "origin": "https://elsewhere.example"}
    await site.post("/data/t/-/pca/save", OWNER, json={"table": "made"})
    before = dump_database(path)
    for url in ("/data/t/-/pca/save", "/data/made/-/pca/refresh", "/data/made/-/pca/delete"):
        for headers in (cross_site, {**cross_site, "cookie": cookie}):
            for body in ({"data": {"table": "x"}}, {"json": {}}):
                assert (await site.post(url, headers=headers, **body)).status_code == 403
    assert dump_database(path) == before


def make_table_config(**block):
    return make_database_config(tables={"t": block})


def make_allow_save_config(allow):
    return {"plugins": {"datasette-acp": {"allow_save": allow}}}


SAVERS = {
    "nobody by default": ({}, OWNER, False),
    "root": ({}, {"id": "root"}, True),
    "root, whatever the setting": (
        make_database_config(**make_allow_save_config(False)),
        {"id": "root"},
        True,
    ),
    "instance setting": (make_allow_save_config(ONLY_OWNER), OWNER, True),
    "instance setting, another actor": (make_allow_save_config(ONLY_OWNER), OUTSIDER, False),
    "database setting": (make_database_config(**make_allow_save_config(ONLY_OWNER)), OWNER, True),
    "table setting": (make_table_config(**make_allow_save_config(ONLY_OWNER)), OWNER, True),
    "another table's setting": (
        make_database_config(tables={"v": make_allow_save_config(ONLY_OWNER)}),
        OWNER,
        False,
    ),
    "inner setting wins": (
        {**make_allow_save_config(True), **make_table_config(**make_allow_save_config(False))},
        OWNER,
        False,
    ),
    "anonymous needs 1.0": (make_allow_save_config(True), None, IS_V1),
}
if IS_V1:
    SAVERS |= {
        "permissions": ({"permissions": {"acp-save": ONLY_OWNER}}, OWNER, True),
        "table permissions": (make_table_config(permissions={"acp-save": ONLY_OWNER}), OWNER, True),
        "create-table is not enough": ({"permissions": {"create-table": True}}, OWNER, False),
        "read-only token": (make_allow_save_config(ONLY_OWNER), make_token_actor(a=["vt"]), False),
        "token for it": (
            make_allow_save_config(ONLY_OWNER),
            make_token_actor(r={"data": {"t": ["vt", "acp-save"]}}),
            True,
        ),
        "root's read-only token": ({}, {**make_token_actor(a=["vt"]), "id": "root"}, False),
    }


@pytest.mark.parametrize(("config", "actor", "may"), SAVERS.values(), ids=SAVERS)
async def test_who_may_save(path, config, actor, may):
    response = await Site(path, config=config).post("/data/t/-/pca/save", actor, json={})
    assert response.status_code == (201 if may else 403)


@pytest.mark.skipif(not IS_V1, reason="Datasette 0.65 does not remember --root")
async def test_root_cannot_save_without_the_root_option(path):
    response = await Site(path, root=False).post("/data/t/-/pca/save", {"id": "root"}, json={})
    assert response.status_code == 403
