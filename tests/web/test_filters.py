"""An analysis covers the rows that Datasette's own table page counts."""

import json
from urllib.parse import parse_qsl, urlencode

import pytest
from plugins import OwnSpecies, register_plugin
from support import IS_V1, Site, find_action_link, run_sql

THROUGH = json.dumps({"table": "tags", "column": "tag", "value": "odd"})


@pytest.fixture
def site(data):
    run_sql(
        data,
        """
        create table birds (id integer primary key, species text, island text, sex text,
                            bill real, mass integer, _note text, colours text);
        insert into birds select rowid, species, island, sex, bill_length_mm, body_mass_g,
            iif(rowid % 3, 'a', 'b'), json_array(sex, island) from penguins;
        create virtual table birds_fts using fts5(species, island, content="birds");
        insert into birds_fts (rowid, species, island) select id, species, island from birds;
        create table words (word text primary key);
        insert into words values ('odd'), ('even');
        create table tags (bird integer references birds(id), tag text references words(word));
        insert into tags select id, iif(id % 2, 'odd', 'even') from birds;
        create view heavy as select * from birds where mass > 4000;
        """,
    )
    return Site(data, settings={"suggest_facets": False})


async def get_page_count(site, table, query, actor=None):
    page = await site.get_json(
        f"/data/{table}.json?{query}&_size=1&_extra=count", actor, follow_redirects=True
    )
    return page["count" if IS_V1 else "filtered_table_rows_count"]


@pytest.mark.parametrize(
    "pairs",
    [
        [],
        [("species", "Adelie"), ("mass__gt", "3500")],
        [("bill__gte", "40.5"), ("bill__lt", "50")],
        [("island__in", "Dream,Biscoe"), ("sex__notblank", "1")],
        [("id__notin", "[1, 2, 3]")],
        [("sex__isnull", "1")],
        [("_note__exact", "b")],
        [("colours__arraycontains", "female")],
        [("species__startswith", "Gen"), ("_sort", "mass"), ("_facet", "sex")],
        [("_search", "dream")],
        [("_search", 'dream "chinstrap')],
        [("_search", "dre* OR gentoo"), ("_searchmode", "raw")],
        [("_search_island", "biscoe"), ("sex", "male")],
        [("_where", "mass > 5000 or bill < 36"), ("sex", "female")],
        [("_where", "mass > :p0"), ("bill__lt", "3500")],
        [("_search", "dream"), ("_fts_table", "birds_fts"), ("_fts_pk", "rowid")],
        [("_through", THROUGH)],
    ],
    ids=urlencode,
)
async def test_matches_datasettes_count(site, pairs):
    query = urlencode(pairs)
    summary = await site.get_json(f"/data/birds/-/pca.json?{query}")
    assert summary["rows"]["matched"] == await get_page_count(site, "birds", query)


async def test_view_takes_filters(site):
    summary = await site.get_json("/data/heavy/-/pca.json?species=Adelie")
    assert summary["rows"]["matched"] == await get_page_count(site, "heavy", "species=Adelie")


async def test_through_and_a_column_filter_keep_their_own_values(site):
    query = urlencode({"_through": THROUGH, "species": "Gentoo"})
    expected = await get_page_count(site, "birds", "species=Gentoo&_where=id%252")
    assert (await site.get_json(f"/data/birds/-/pca.json?{query}"))["rows"]["matched"] == expected


async def test_a_plugins_filter_applies_to_each_actor_whatever_is_cached(site):
    with register_plugin(OwnSpecies()):
        for species, count in [("Adelie", 152), ("Gentoo", 124), ("Adelie", 152)]:
            actor = {"id": "a", "species": species}
            for query in ("", "_where=1+or+1"):
                summary = await site.get_json(f"/data/penguins/-/pca.json?{query}", actor)
                assert summary["rows"]["matched"] == count


@pytest.mark.parametrize(
    "query, code, named",
    [
        ("nope=1", "unknown_column", "nope"),
        ("masss__gt=1", "unknown_column", "mass"),
        ("mass__above=1", "bad_filter", "mass__above"),
        ("id__in=[1,", "bad_filter", "filter"),
        ("_through=nonsense", "bad_filter", "filter"),
        ("_search_nope=a", "bad_filter", "Cannot search"),
        ("_filter_column=sex&_filter_op=exact", "bad_filter", "_filter_column"),
        ("_m2m.nope=1", "bad_filter", "nope"),
        ("_ref.nope.bird=1", "bad_filter", "_ref.nope.bird"),
        ("&".join(["mass__gt=1"] * 51), "too_many_arguments", "50"),
        ("&".join(["_column=mass"] * 2201), "too_many_arguments", "2,200"),
        ("_where=mass > > 1", "sql_error", "syntax"),
        ("species=Dodo", "no_rows", "No row matches"),
    ],
    ids=lambda value: value[:40],
)
async def test_unusable_filter_is_named(site, query, code, named):
    error = await site.get_json(f"/data/birds/-/pca.json?{query}", status=400)
    assert error["code"] == code
    assert named in error["error"]


@pytest.mark.parametrize("table", ["birds", "heavy"])
async def test_action_omits_display_arguments(site, table):
    query = "sex=male&_search=biscoe&_sort=mass&_size=5&_facet=sex&_col=mass&_where=bill>1"
    link = find_action_link(await site.get(f"/data/{table}?{query}"))
    assert link.path == f"/data/{table}/-/pca"
    assert parse_qsl(link.query) == [("sex", "male"), ("_search", "biscoe"), ("_where", "bill>1")]


async def test_query_pages_have_the_action(data):
    sql = "select * from iris where Species = :kind -- </script>"
    queries = {"kind": sql, "wipe": {"sql": "delete from iris", "write": True}}
    site = Site(data, config={"databases": {"data": {"queries": queries}}})
    typed = f"/data{'/-/query' if IS_V1 else ''}?{urlencode({'sql': sql})}&"
    for page, base in [(typed, "/data/-/pca"), ("/data/kind?", "/data/kind/-/pca")]:
        link = find_action_link(await site.get(f"{page}kind=setosa&_hide_sql=1"))
        assert link.path == base
        assert (await site.get_json(f"{base}.json?{link.query}"))["rows"]["used"] == 50
    assert "/-/pca" not in (await site.get("/data/wipe")).text


@pytest.mark.skipif(not IS_V1, reason="row pages have actions from Datasette 1.0")
async def test_row_page_links_to_its_explanation(site):
    link = find_action_link(await site.get("/data/birds/7"))
    assert link.path == "/data/birds/-/pca/row/7"
    assert (await site.get(link.path)).status_code == 200
