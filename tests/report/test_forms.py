"""The forms' choices, the heading, and which pages apply."""

import html
import re
import shutil

import numpy as np
import pytest
from support import ROOT, Site, add_table

from datasette_acp.options import SPECS

PENGUINS = "/demo/penguins/-/pca"


@pytest.fixture
def demo(tmp_path):
    return shutil.copy(ROOT / "demo.db", tmp_path)


async def get_page(site, path):
    response = await site.get(path)
    assert response.status_code == 200
    return html.unescape(response.text)


def list_choices(page, name):
    (select,) = re.findall(rf'<select name="_{name}"[^>]*>(.*?)</select>', page, re.DOTALL)
    return re.findall(r'<option value="(.*?)"', select)


async def test_each_declared_choice_is_offered_with_its_label(demo):
    page = await get_page(Site(demo), PENGUINS)
    labelled = {name: spec.kind for name, spec in SPECS.items() if spec.kind.labels}
    assert {"scale", "missing", "ellipse", "pivot_aggregate"} <= labelled.keys()
    for name, kind in labelled.items():
        assert list(filter(None, list_choices(page, name))) == list(kind.choices)
        assert all(f">{label}</option>" in page for label in kind.labels.values())


async def test_the_form_redirects_to_what_differs_from_the_defaults(demo):
    site = Site(demo, plugin={"defaults": {"missing": "mean", "clusters": 3}})
    query = "sex=male&_missing=drop&_clusters=&_ddof=0&_scale=&_x=rc1&_y=rc2&_lang=fr"
    response = await site.get(f"{PENGUINS}/apply?{query}")
    assert response.headers["location"] == f"{PENGUINS}?sex=male&_missing=drop&_clusters=&_lang=fr"


async def test_colour_choices_are_the_usable_columns(tmp_path):
    generator = np.random.default_rng(0)
    columns = ["name", "major_code", "blank", "a", "b", "field", *"pqrs"]
    rows = [
        [
            *(f"n{index}", 1100 + 7 * index, None),
            *generator.normal(size=2).tolist(),
            f"field {'abcdefghijklmnop'[index % 16]}",
            *generator.choice(["red", "green", "blue"], 4).tolist(),
        ]
        for index in range(96)
    ]
    add_table(tmp_path / "data.db", "t", columns, rows)
    site = Site(tmp_path / "data.db")
    page = await get_page(site, "/data/t/-/pca")
    assert set(list_choices(page, "color")) == {"", "none", "cos2", "a", "b", "field", *"pqrs"}
    assert "“field” and “s” — a category, not a number" in page
    assert "field p" in await get_page(site, "/data/t/-/pca?_color=field")


async def test_a_french_page_stays_french(demo):
    query = "island__contains=e&sex__notnull=1&_lang=fr"
    page = await get_page(Site(demo), f"{PENGUINS}?{query}&_scale=0")
    assert re.search("island contient «.e.» et sex n’est pas NULL", page)
    assert f'<a href="{PENGUINS}?{query}">' in page  # the reset link
    selection = await get_page(Site(demo), f"{PENGUINS}/selection?_box=0,0,2,2")
    (link,) = re.findall(r'<a href="([^"]*)" lang="fr">', selection)
    assert '<main class="acp" lang="fr"' in await get_page(Site(demo), link)


async def test_a_query_shows_its_title_and_parameters(demo):
    sql = "select * from penguins where species = :species and :_header_host is not null"
    queries = {"one": {"sql": sql, "title": "One species"}}
    site = Site(demo, config={"databases": {"demo": {"queries": queries}}})
    page = await get_page(site, "/demo/one/-/pca?species=Gentoo")
    assert "<h1>PCA of One species</h1>" in page
    assert "species = “Gentoo”" in page
    assert "_header_host =" not in page


async def test_vectors_are_never_described_by_dimension_numbers(tmp_path):
    site = Site(shutil.copy(ROOT / "tests/embeddings/notes.db", tmp_path))
    base = "/notes/embeddings/-/pca"
    overview = await get_page(site, base)
    (tabs,) = re.findall(r'<nav class="acp-tabs".*?</nav>', overview, re.DOTALL)
    assert re.findall(r">(\w+)</a>", tabs) == ["Overview", "Axes", "Ranking", "Groups", "Outliers"]
    assert f"{base}/sql" not in overview
    row = re.search(rf'"({base}/row/[^"?]+)"', overview)[1]
    paths = ["", "/axes", "/variables", "/ranking", "/groups", "/outliers", "/steps"]
    urls = [base + path for path in paths] + [row, f"{row}?_compare=note-4"]
    urls += [f"{base}/selection?_box=0,0,1,1", f"{base}/groups?_clusters=4"]
    assert [url for url in urls if "embedding[" in await get_page(site, url)] == []


async def test_rows_are_compared_and_made_supplementary_by_name(demo):
    site, base = Site(demo), "/demo/gapminder/-/pca"
    assert "Compared with “China 2007”" in await get_page(site, f"{base}/row/1?_compare=China 2007")
    page = await get_page(site, f"{base}?_sup_row=China 2007")
    assert re.search(r'name="_sup_row" value="\d+" checked> China 2007<', page)


async def test_the_ranking_form_shows_the_ranked_period_and_resets_the_page(demo):
    page = await get_page(Site(demo), "/demo/gapminder/-/pca/ranking?_page=2&_axis=2&_ddof=1")
    (form,) = re.findall(r'<form id="acp-ranking-form".*?</form>', page, re.DOTALL)
    assert re.findall(r'name="(\w+)"', form) == ["_ddof", "_axis", "_period", "_orient"]
    assert re.findall(r'value="(\w+)" selected', form) == ["2", "2007"]
    assert list_choices(form, "period") == [str(year) for year in range(2007, 1951, -5)]


async def test_many_periods_get_a_text_input(tmp_path):
    generator = np.random.default_rng(0)
    rows = [
        [name, year, *generator.normal(size=2).tolist()]
        for name in "xyz"
        for year in range(1600, 2001)
    ]
    add_table(tmp_path / "data.db", "t", ["name", "year", "a", "b"], rows)
    page = await get_page(Site(tmp_path / "data.db"), "/data/t/-/pca/ranking?_time=year")
    assert '<input type="text" name="_period" value="2000"' in page
