"""How rows are named, searched for and referred to."""

import uuid
from urllib.parse import urlencode

import numpy as np
import pytest
from panel_support import BASE, add_panel
from support import Site, add_table, run_sql
from svg_reading import ParsedSvg

from datasette_acp.figures.text import shorten_text

TABLE = "/data/t/-/pca"
NAMES = ["Côte d’Ivoire", "Co\u0302te Vermeille", "Tromsø", "100% [pure]", "New  York", "Peru"]


def make_site(tmp_path, definition=None, **columns):
    values = np.random.default_rng(0).normal(size=(2, len(next(iter(columns.values()))))).tolist()
    rows = zip(*columns.values(), *values, strict=True)
    return Site(add_table(tmp_path / "data.db", "t", [*columns, "a", "b"], rows, definition))


async def draw_map(site, base=TABLE, **arguments):
    return ParsedSvg(await site.get(f"{base}/rows.svg?{urlencode(arguments)}"))


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("cote", 2),
        (" COTE D'IVOIRE ", 1),
        ("tromso", 1),
        ("% [", 1),
        ("new york", 1),
        ("p_ru", 0),
        ("coastal", 3),
    ],
)
async def test_search_ignores_case_accents_and_spaces_in_every_text_column(tmp_path, text, count):
    site = make_site(tmp_path, name=NAMES, kind=["Coastal", "Inland"] * 3)
    figure = await draw_map(site, _find=text)
    assert len(figure.find_by_class("found")) == count


async def test_search_counts_every_scored_match(tmp_path):
    site = make_site(tmp_path, place=["China", "Peru"] * 50)
    run_sql(tmp_path / "data.db", "update t set a = null where rowid < 7")
    caption = (await draw_map(site, _find="China")).caption
    assert "47 rows match “China”, and 20 of them are ringed." in caption


async def test_query_rows_are_named_by_their_id_and_shown_whole(tmp_path):
    site = make_site(tmp_path, id=range(101, 111), remark=["Seen twice"] * 10)
    sql = "select id, remark, a, b from t order by id desc"
    figure = await draw_map(site, "/data/-/pca", sql=sql)
    assert set(figure.get_labels()) == {str(number) for number in range(101, 111)}
    text = (await site.get(f"/data/-/pca/row/1?{urlencode({'sql': sql})}")).text
    assert "Row “110”" in text
    assert "Seen twice" in text.partition("Its other columns")[2]
    figure = await draw_map(site, "/data/-/pca", sql="select a, b from t")
    assert "A number is a row's position in the results." in figure.caption


async def test_readable_text_is_preferred_to_a_uuid(tmp_path):
    keys = [str(uuid.uuid5(uuid.NAMESPACE_URL, name)) for name in NAMES]
    site = make_site(tmp_path, "(uid text primary key, body text, a, b)", uid=keys, body=NAMES)
    assert (await site.get_json(f"{TABLE}/row/{keys[-1]}.json"))["label"] == "Peru"


async def test_rows_labelled_by_a_category_have_distinct_names_that_find_them(tmp_path):
    site = make_site(tmp_path, sex=["female", "male"] * 4)
    labels = (await draw_map(site, _row_label="sex")).get_labels()
    assert sorted(labels)[:2] == ["female #1", "female #3"]
    assert (
        len((await draw_map(site, _row_label="sex", _find="female #3")).find_by_class("found")) == 1
    )
    row = await site.get_json(f"{TABLE}/row/1.json?_row_label=sex&_compare=male+%234")
    assert row["compare"]["key"] == "4"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Doc 68: the quick brown fox would follow he", "Doc 68: the quick bro…"),
        ("Democratic Republic of the Congo 1990", "Democratic Rep… 1990"),
    ],
)
def test_long_names_keep_their_start_and_their_period(text, expected):
    assert shorten_text(text, 130) == expected


async def test_rows_are_compared_and_made_supplementary_by_name(tmp_path):
    site = Site(add_panel(tmp_path / "data.db"))
    row = await site.get_json(f"{BASE}/row/1.json?_compare=china+1992")
    assert row["compare"]["label"] == "China 1992"
    summary = await site.get_json(f"{BASE}.json?_sup_row=Albania+1952&_sup_row=China")
    assert (summary["rows"]["supplementary"], summary["options"]["sup_row"][0]) == (13, "13")
    assert 'value="13" checked> Albania 1952' in (await site.get(f"{BASE}?_sup_row=13")).text


@pytest.mark.parametrize(
    ("name", "expected_text"), [("China", "“China 1952”"), ("Atlantis", "“Atlantis”")]
)
async def test_unusable_name_is_rejected_with_a_remedy(tmp_path, name, expected_text):
    response = await Site(add_panel(tmp_path / "data.db")).get(f"{BASE}/row/1?_compare={name}")
    assert response.status_code == 400
    assert expected_text in response.text
    assert "Continue without it</a>" in response.text
