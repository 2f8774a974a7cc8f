"""Composite indexes: ranks, the Ranking page, orientation and logarithms."""

import html
import json
import re
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from panel_support import BASE, add_panel, compute_scores, read_panel, to_matrix
from scipy.stats import rankdata
from support import ROOT, ROOT_ACTOR, Site, add_table, fetch_rows, run_sql

from datasette_acp.analysis.statistics import ranks

ROWS = read_panel()
YEARS = np.array([row["year"] for row in ROWS])
TABLE = "/data/t/-/pca"


@pytest.fixture
def site(tmp_path):
    return Site(add_panel(tmp_path / "data.db"))


def make_site(tmp_path, values, columns="abc"):
    return Site(add_table(tmp_path / "data.db", "t", list(columns), np.asarray(values).tolist()))


async def read_scores(site, url):
    rows, url = [], f"{url}&_size=max"
    while url:
        page = await site.get_json(url.removeprefix("http://localhost"))
        rows, url = rows + page["rows"], page["next_url"]
    return rows


def parse_table(response):
    body = response.text.split("<tbody>")[1].split("</tbody>")[0]
    return [
        [
            html.unescape(re.sub("<.*?>", "", cell)).strip()
            for cell in re.findall(r"(?s)<t[hd].*?</t[hd]>", row)
        ]
        for row in body.split("<tr>")[1:]
    ]


async def test_ranks_are_within_each_period(site):
    rows = await read_scores(site, f"{BASE}/scores.json?_extra=rank")
    scores = compute_scores(to_matrix(ROWS))[:, 0]
    for year in np.unique(YEARS):
        own, expected = [row for row in rows if row["year"] == year], scores[year == YEARS]
        assert [row["pc1_rank"] for row in own] == list(rankdata(-expected, "min"))
        percentiles = 100 * rankdata(expected, "max") / len(own)
        assert [row["pc1_percentile"] for row in own] == pytest.approx(percentiles)
    assert type(rows[0]["pc1_rank"]) is int


async def test_row_without_a_period_has_no_rank(tmp_path):
    path = add_panel(tmp_path / "data.db")
    run_sql(path, "update panel set year = '' where rowid = 1")
    site = Site(path)
    first, second = (await site.get_json(f"{BASE}/scores.json?_extra=rank&_size=2"))["rows"]
    assert (first["pc1_rank"], first["pc1_percentile"]) == (None, None)
    assert type(second["pc1_rank"]) is int
    computed = fetch_rows(path, (await site.get(f"{BASE}.sql?_extra=rank")).text)
    assert [row["pc1_percentile"] for row in computed if not row["pc1_rank"]] == [None]


async def test_equal_rows_share_a_rank_and_each_is_listed_indices_once(tmp_path):
    values = np.random.default_rng(0).normal(size=(9, 3))[np.arange(120) % 9]
    site = make_site(tmp_path, values)
    rows = await read_scores(site, f"{TABLE}/scores.json?_extra=rank")
    expected = rankdata(-compute_scores(values)[:, 0].round(9), "min")
    assert [row["pc1_rank"] for row in rows] == list(expected)
    pages = [parse_table(await site.get(f"{TABLE}/ranking?_page={page}")) for page in (1, 2, 3)]
    listed_indices = [int(row[0]) - 1 for page in pages for row in page]
    assert listed_indices == list(np.argsort(expected, kind="stable"))


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(-3, 3)), min_size=1), st.integers(1, 9))
def test_ranks_do_not_depend_on_the_run_size(pairs, run_size):
    periods, scores = np.array(pairs).T
    keys, rowids = periods - 1j * scores, np.arange(len(pairs))
    runs = [
        [(start, keys[start:][:run_size], rowids[start:][:run_size])]
        for start in range(0, len(pairs), run_size)
    ]
    index = ranks.build_rank_index(runs, period_count=3)
    records = np.concatenate([index.read_block(first) for first in range(0, len(pairs), run_size)])
    assert list(index.row_counts) == list(np.bincount(periods, minlength=3))
    for period in set(periods):
        period_records, negated = records[periods == period], -scores[periods == period]
        assert list(period_records["rank"]) == list(rankdata(negated, "min"))
        assert list(period_records["position"] + 1) == list(rankdata(negated, "ordinal"))


async def test_ranking_page_lists_one_period_with_drivers(site):
    scores = compute_scores(to_matrix(ROWS))
    for query, year, axis, first in (
        ("", 2007, 0, 0),
        ("_period=1952&_axis=2&_page=3", 1952, 1, 100),
    ):
        table = parse_table(await site.get(f"{BASE}/ranking?{query}"))
        order = sorted(np.flatnonzero(year == YEARS), key=lambda row: -scores[row, axis])
        expected = [f"{ROWS[row]['country']} {year}" for row in order[first : first + 50]]
        assert [row[0] for row in table] == expected
        assert int(table[0][1]) == first + 1
    assert parse_table(await site.get(f"{BASE}/ranking"))[0][3:] == [
        "100.0",
        "high gdpPercap, high lifeExp",
    ]
    assert parse_table(await site.get(f"{BASE}/ranking?_axis=2"))[0][4] == "high pop"


@pytest.mark.parametrize("columns", ["", "&_column=a&_column=b"], ids=["active", "inactive"])
@pytest.mark.parametrize("flip", [0, 1])
async def test_orient_makes_every_axis_rise_with_a_column(tmp_path, columns, flip):
    values = np.random.default_rng(3).normal(size=(50, 3)) @ [[1, 1, -1], [1, 0, -1], [0, 0, 1]]
    query = f"_orient=c{columns}{'&_flip=1' * flip}"
    rows = await read_scores(make_site(tmp_path, values), f"{TABLE}/scores.json?{query}")
    signs = [
        np.sign(np.corrcoef([row[name] for row in rows], values[:, 2])[0, 1])
        for name in ("pc1", "pc2")
    ]
    assert signs == [-1 if flip else 1, 1]


async def test_orientation_holds_across_a_refresh(tmp_path):
    values = np.random.default_rng(3).normal(size=(50, 1)) + np.random.default_rng(4).random(
        (50, 3)
    )
    site, path = make_site(tmp_path, values), tmp_path / "data.db"
    await site.post(f"{TABLE}/save?_orient=c", ROOT_ACTOR, json={"table": "saved"})
    run_sql(path, "update t set c = -c")
    response = await site.post("/data/saved/-/pca/refresh", ROOT_ACTOR, json={})
    assert response.status_code == 200, response.text
    pairs = [list(row.values()) for row in fetch_rows(path, "select c, pc1 from saved")]
    assert np.corrcoef(np.transpose(pairs))[0, 1] > 0.9


async def test_orient_rejects_text_and_constants(site):
    for query in ("_orient=continent", "_orient=year&_fit_period=2007"):
        error = await site.get_json(f"{BASE}.json?{query}", status=400)
        assert query[8:].partition("&")[0] in error["error"]


async def test_log1p_is_the_same_in_the_fit_the_formula_and_new_rows(tmp_path):
    values = np.random.default_rng(5).poisson([1, 3, 9], size=(40, 3))
    site, query = make_site(tmp_path, values), "_log1p=a&_log1p=b"
    expected = compute_scores(np.column_stack([np.log1p(values[:, :2]), values[:, 2]]))[:, 0]
    rows = await read_scores(site, f"{TABLE}/scores.json?{query}")
    assert [row["pc1"] for row in rows] == pytest.approx(expected)
    with closing(sqlite3.connect(tmp_path / "data.db")) as connection:
        sql = (await site.get(f"{TABLE}.sql?{query}")).text
        assert [pc1 for (pc1,) in connection.execute(f"select pc1 from ({sql})")] == pytest.approx(
            expected
        )
    new_rows = [dict(zip("abc", values[0].tolist(), strict=True))]
    response = await site.post(f"{TABLE}/project.json?{query}", json={"rows": new_rows})
    assert response.json()["rows"][0]["pc1"] == pytest.approx(expected[0])
    run_sql(tmp_path / "data.db", "update t set a = -1 where rowid = 1")
    assert (await site.get_json(f"{TABLE}.json?{query}", status=400))["code"] == "bad_log"


async def test_size_axis_is_reported_with_a_link_that_takes_logarithms(tmp_path):
    generator = np.random.default_rng(6)
    values = np.exp(1.5 * generator.normal(size=(300, 1)) + generator.normal(4, 0.3, (300, 3)))
    values[0, 2] = 0
    site = make_site(tmp_path, values)
    text = (await site.get(TABLE)).text
    assert "Axis 1 mostly measures size" in text
    (link,) = re.findall(r'href="([^"]*)">Take the logarithms of the 3 skewed columns', text)
    summary = await site.get_json(html.unescape(link).replace("?", ".json?"))
    assert (summary["options"]["log"], summary["options"]["log1p"]) == (["a", "b"], ["c"])
    assert summary["warnings"] == []


async def test_symmetric_columns_are_not_reported_as_skewed(tmp_path):
    site = make_site(tmp_path, np.random.default_rng(7).random((300, 3)))
    assert (await site.get_json(f"{TABLE}.json"))["warnings"] == []


async def test_recipe_of_the_manual(tmp_path):
    demo = shutil.copy(ROOT / "demo.db", tmp_path / "demo.db")
    manual = (ROOT / "docs" / "panels.md").read_text(encoding="utf-8")
    recipe = dict(re.findall(r"```(\w+)\n(.*?)```", manual, re.DOTALL))
    request, body = recipe["http"].splitlines()
    response = await Site(demo).post(request.split()[1], ROOT_ACTOR, json=json.loads(body))
    assert response.status_code == 201, response.text
    values = np.array([(row["lifeExp"], np.log(row["gdpPercap"])) for row in ROWS])
    scores = compute_scores(values, YEARS == 2007)[:, 0]
    is_korea = np.array([row["country"] == "Korea, Rep." for row in ROWS])
    expected = [
        1 + np.sum(scores[year == YEARS] > score)
        for year, score in zip(YEARS[is_korea], scores[is_korea], strict=True)
    ]
    assert [row["pc1_rank"] for row in fetch_rows(demo, recipe["sql"])] == expected


async def test_rank_intervals_are_integers_around_the_rank(site):
    url = f"{BASE}/scores.json?_extra=rank&_extra=bootstrap&year__gte=2002&_size=5"
    rows = (await site.get_json(url))["rows"]
    assert len(rows) == 5
    for row in rows:
        assert type(row["pc1_rank_low"]) is int
        assert row["pc1_rank_low"] <= row["pc1_rank"] <= row["pc1_rank_high"]


async def test_category_drives_a_score_by_the_level_of_the_row(site):
    url = f"{BASE}/ranking?_column=lifeExp&_column=gdpPercap&_categorical=continent"
    continents = {f"{row['country']} 2007": row["continent"] for row in ROWS}
    table = parse_table(await site.get(f"{url}&_orient=lifeExp&_page=3"))
    named = [row for row in table if "continent" in row[4]]
    assert named
    assert all(continents[row[0]] in row[4] for row in named)
