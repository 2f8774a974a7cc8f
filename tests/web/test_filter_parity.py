"""Every filter of the installed Datasette selects the table page's rows, from link to refresh."""

import json
from urllib.parse import urlencode

import pytest
from datasette import filters as core_filters
from datasette import hookimpl
from datasette.plugins import pm
from plugins import register_plugin
from support import IS_V1, ROOT_ACTOR, Site, fetch_rows, find_action_link, run_sql

INSERT_ITEMS = """
    with recursive numbers (n) as
        (select {first} union all select n + 1 from numbers where n < {last})
    insert into items
    select n, n * 7 % 11, n * n % 13, n % 4, iif(n % 2, n % 4, cast(n % 4 as text)),
        case n % 5 when 0 then null when 1 then '' when 2 then 'oak' else 'red oak tree' end,
        date('2020-01-01', (n % 3) || ' days'), json_array('t' || (n % 3))
    from numbers;
    insert into items_tags select id, id % 3 + 1 from items where id >= {first} and id % 4;
    insert into notes select id from items where id >= {first} and id % 3 = 0;
    insert into items_fts (items_fts) values ('rebuild');
"""
SCHEMA = """
    create table items (id integer primary key, x real, y real, typed integer, untyped,
                        word text, day text, labels text);
    create table tags (id integer primary key, name text);
    insert into tags values (1, 'one'), (2, 'two'), (3, 'three');
    create table items_tags (item integer references items (id), tag integer references tags (id));
    create table notes (item integer references items (id));
    create index notes_item on notes (item);
    create virtual table items_fts using fts5 (word, content="items");
    create view computed as select id, x, y, id % 4 as expression from items;
"""
OPTIONS = "_column=x&_column=y"
NUMERIC_VALUES = {"exact": "2", "not": "2", "in": "0,2", "notin": "[0, 2]"} | dict.fromkeys(
    ["gt", "gte", "lt", "lte"], "2"
)
OTHER_VALUES = {
    **dict.fromkeys(["contains", "notcontains", "startswith", "endswith"], ("word", "oak")),
    **dict.fromkeys(["like", "notlike"], ("word", "red%")),
    **dict.fromkeys(["isnull", "notnull", "isblank", "notblank"], ("word", "1")),
    **dict.fromkeys(["arraycontains", "arraynotcontains"], ("labels", "t1")),
    "glob": ("word", "r*"),
    "date": ("day", "2020-01-02"),
}
THROUGH = json.dumps({"table": "items_tags", "column": "tag", "value": 2})
# By the name of the core hook that applies them.
HOOK_FILTERS = {
    "where_filters": [{"_where": "x > 7 or y < 2"}],
    "search_filters": [{"_search": "tree"}, {"_search_word": "tree"}],
    "through_filters": [{"_through": THROUGH}],
    "m2m_filters": [
        {"_through": THROUGH},
        {"_m2m.items_tags": "2"},
        {"_m2m.items_tags.tag": "2", "typed__gt": "1"},
    ],
    "ref_filters": [{"_ref.notes.item": "1"}, {"_ref.notes.item": "0"}],
}
if IS_V1:
    from datasette.m2m import M2M_LOOKUPS

    HOOK_FILTERS["m2m_filters"] += [
        {f"_m2m.items_tags__{lookup}": "1,2" if lookup.endswith("in") else "2"}
        for lookup in M2M_LOOKUPS
    ]


def list_cases():
    """Raises KeyError if Datasette registers an operator or a hook that has no case here."""
    for operator in core_filters.Filters._filters_by_key:
        if operator in NUMERIC_VALUES:
            for table, column in [
                ("items", "typed"),
                ("items", "untyped"),
                ("computed", "expression"),
            ]:
                yield table, {f"{column}__{operator}": NUMERIC_VALUES[operator]}
        else:
            column, value = OTHER_VALUES[operator]
            yield "items", {f"{column}__{operator}": value}
    for hook in pm.hook.filters_from_request.get_hookimpls():
        if hook.plugin is core_filters:
            yield from (("items", pairs) for pairs in HOOK_FILTERS[hook.function.__name__])


@pytest.fixture
def path(tmp_path):
    run_sql(tmp_path / "data.db", SCHEMA + INSERT_ITEMS.format(first=1, last=60))
    return tmp_path / "data.db"


@pytest.fixture
def site(path):
    return Site(path, settings={"suggest_facets": False})


async def get_page_ids(site, table, query_string):
    url = f"/data/{table}.json?{query_string}&_shape=array"
    return sorted(row["id"] for row in await site.get_json(url, follow_redirects=True))


def get_saved_ids(path):
    return [row["id"] for row in fetch_rows(path, "select id from scores order by id")]


async def save_from_page(site, table, query_string):
    page = await site.get(f"/data/{table}?{query_string}", follow_redirects=True)
    link = find_action_link(page)
    url = f"{link.path}/save?{link.query}&{OPTIONS}"
    return await site.post(url, ROOT_ACTOR, json={"table": "scores"})


@pytest.mark.parametrize(
    "table, query_string", [(table, urlencode(pairs)) for table, pairs in list_cases()]
)
async def test_save_and_refresh_cover_the_pages_rows(site, path, table, query_string):
    expected = await get_page_ids(site, table, query_string)
    response = await save_from_page(site, table, query_string)
    if not expected:
        assert not IS_V1 and table == "computed"  # 0.65 compares an expression with text
        assert response.json()["code"] == "no_rows"
        return
    assert response.status_code == 201, response.text
    assert get_saved_ids(path) == expected

    run_sql(path, INSERT_ITEMS.format(first=61, last=90))
    response = await site.post("/data/scores/-/pca/refresh", ROOT_ACTOR, json={})
    assert response.status_code == 200, response.text
    assert expected != get_saved_ids(path) == await get_page_ids(site, table, query_string)


async def test_link_keeps_an_argument_that_a_plugin_filters_by(site):
    class Parity:
        __name__ = "Parity"

        @hookimpl
        def filters_from_request(self, request):
            if "_odd" in request.args:
                return core_filters.FilterArguments(["id % 2 = 1"])

    with register_plugin(Parity()):
        link = find_action_link(await site.get("/data/items?_odd=1"))
        assert (await site.get_json(f"{link.path}.json?{link.query}"))["rows"]["matched"] == 30


async def test_recorded_through_filter_is_applied_on_refresh(site, path):
    url = f"/data/items/-/pca/save?{urlencode({'_through': THROUGH})}&{OPTIONS}"
    assert (await site.post(url, ROOT_ACTOR, json={"table": "scores"})).status_code == 201
    assert (await site.post("/data/scores/-/pca/refresh", ROOT_ACTOR, json={})).status_code == 200
    assert get_saved_ids(path) == [n for n in range(1, 61) if n % 4 and n % 3 == 1]


@pytest.mark.parametrize(
    "pairs, change",
    [
        ({"_search": "tree"}, "drop table items_fts"),
        ({"_through": THROUGH}, "drop table items_tags; create table items_tags (item, tag)"),
    ],
    ids=["_search", "_through"],
)
async def test_refresh_names_a_recorded_filter_that_no_longer_applies(site, path, pairs, change):
    url = f"/data/items/-/pca/save?{urlencode(pairs)}&{OPTIONS}"
    assert (await site.post(url, ROOT_ACTOR, json={"table": "scores"})).status_code == 201
    expected = get_saved_ids(path)
    run_sql(path, change)
    error = (await site.post("/data/scores/-/pca/refresh", ROOT_ACTOR, json={})).json()
    assert error["code"] == "bad_filter"
    assert all(key in error["error"] for key in pairs)
    assert get_saved_ids(path) == expected
