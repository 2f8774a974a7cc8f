"""Panels: detection, the order of periods, a fit on one period, and trajectories."""

import csv
import io
import random

import numpy as np
import pytest
from panel_support import BASE, add_panel, compute_scores, read_panel, to_matrix
from support import ROOT_ACTOR, Site, add_table, fetch_rows, run_sql
from svg_reading import ParsedSvg, parse_numbers

from datasette_acp.parsing.periods import sort_periods

ROWS = read_panel()
YEARS = np.array([row["year"] for row in ROWS])
CHINA = np.array([row["country"] == "China" for row in ROWS])


@pytest.fixture
def path(tmp_path):
    return add_panel(tmp_path / "data.db")


@pytest.fixture
def site(path):
    return Site(path)


async def detect_panel(tmp_path, columns, rows, query=""):
    values = np.random.default_rng(0).normal(size=(len(rows), 2)).tolist()
    cells = [[*row, *numbers] for row, numbers in zip(rows, values, strict=True)]
    site = Site(add_table(tmp_path / "data.db", "t", [*columns, "a", "b"], cells))
    options = (await site.get_json(f"/data/t/-/pca.json?{query}"))["options"]
    return options["row_label"], options["time"]


@pytest.mark.parametrize("order", ["entity", "period", "random"])
async def test_panel_is_detected_in_any_row_order(tmp_path, order):
    rows = [(f"Town {town}", year) for town in range(1200) for year in (2019, 2020, 2021)]
    if order == "period":
        rows.sort(key=lambda row: row[1])
    elif order == "random":
        random.Random(0).shuffle(rows)
    assert await detect_panel(tmp_path, ["town", "year"], rows) == ("town", "year")


async def test_entity_is_a_name_rather_than_a_code_or_a_category(tmp_path):
    rows = [
        (f"Zone {shop % 3}", f"S{shop}", f"Shop {shop}", f"2024-Q{quarter}")
        for shop in range(9)
        for quarter in range(1, 5)
    ]
    assert await detect_panel(tmp_path, ["zone", "code", "shop", "when"], rows) == ("shop", "when")


@pytest.mark.parametrize(
    "rows",
    [
        [(f"Film {index % 95}", 1990 + index % 7) for index in range(100)],
        [(f"Customer {index % 10}", f"{1900 + index}-01-01") for index in range(100)],
        [(f"Species {index % 3}", 2000 + index % 4) for index in range(100)],
    ],
    ids=["few repeats", "unshared periods", "duplicate pairs"],
)
async def test_other_tables_with_a_time_are_not_panels(tmp_path, rows):
    assert (await detect_panel(tmp_path, ["who", "year"], rows))[1] is None


async def test_time_option_names_a_column_that_would_be_analysed(tmp_path):
    rows = [(f"Patient {patient}", visit) for patient in range(8) for visit in (1, 5, 9)]
    assert await detect_panel(tmp_path, ["who", "visit"], rows, "_time=visit") == ("who", "visit")


async def test_detection_can_be_disabled(site):
    assert (await site.get_json(f"{BASE}.json?_disable=panel"))["options"]["time"] is None


@pytest.mark.parametrize(
    "periods",
    [
        ["9", "10", "10.5"],
        ["2019-12", "2020-2", "2020-10"],
        ["Q4 2019", "Q1 2020", "Q2 2020"],
        ["déc. 2019", "Jan 2020", "April 2020"],
        ["Dec-19", "Jan-20", "Apr-20"],
        ["31/12/2019", "02/01/2020", "01/02/2020"],
        ["12/31/2019", "01/02/2020", "02/01/2020"],
        ["1999/00", "2000/01"],
    ],
)
def test_periods_sort_chronologically(periods):
    assert sort_periods(periods[::-1]) == periods


async def test_rows_are_named_by_entity_and_period(path):
    run_sql(path, "update panel set year = year * 1.0 where rowid % 2")
    site = Site(path)
    labels = [(await site.get_json(f"{BASE}/row/{key}.json"))["label"] for key in (1, 2)]
    assert labels == ["Afghanistan 1952", "Afghanistan 1957"]


async def test_fit_on_one_period_needs_no_sql_permission(path):
    site = Site(path, config={"allow_sql": False})
    link = f"{BASE}/ranking?_fit_period=2007"
    assert f'<a href="{link}">Fit on 2007, project' in (await site.get(f"{BASE}/ranking")).text
    response = await site.get(f"{BASE}/scores.csv?_fit_period=2007")
    rows = list(csv.DictReader(io.StringIO(response.text)))
    expected = compute_scores(to_matrix(ROWS), YEARS == 2007)
    assert [float(row["pc1"]) for row in rows] == pytest.approx(expected[:, 0])
    assert [row["supplementary"] == "0" for row in rows] == list(YEARS == 2007)
    assert "fitted on 2007 alone" in (await site.get(f"{BASE}?_fit_period=2007")).text


async def test_unknown_period_lists_known_ones(site):
    error = await site.get_json(f"{BASE}.json?_fit_period=1999", status=400)
    assert "“1999”" in error["error"]
    assert "“2007”" in error["error"]


async def test_group_centres_include_supplementary_rows(site):
    query = "_fit_period=2007&_group=year&_group=continent"
    years, continents = (await site.get_json(f"{BASE}.json?{query}"))["groups"]
    scores = compute_scores(to_matrix(ROWS), YEARS == 2007)
    expected = np.array([scores[year == YEARS].mean(axis=0) for year in np.unique(YEARS)])
    assert [level["coord"] for level in years["levels"]] == pytest.approx(expected, abs=1e-9)
    assert years["levels"][0]["v_test"] == [None] * 3
    africa, is_african = continents["levels"][0], [row["continent"] == "Africa" for row in ROWS]
    assert (africa["n"], africa["all_rows"]["n"]) == (52, 624)
    assert africa["all_rows"]["coord"] == pytest.approx(scores[is_african].mean(axis=0))
    figure = ParsedSvg(await site.get(f"{BASE}/rows.svg?{query}"))
    pins = [parse_numbers(pin.get("transform")) for pin in figure.find_by_class("pin")]
    assert figure.to_data(pins) == pytest.approx(expected[:, :2], abs=0.02)
    assert ">1952<" in (await site.get(f"{BASE}/groups?{query}")).text


async def test_found_entity_is_drawn_in_chronological_order(tmp_path):
    site = Site(add_panel(tmp_path / "data.db", random.Random(1).sample(ROWS, len(ROWS))))
    expected = compute_scores(to_matrix(ROWS))[CHINA, :2]
    figure = ParsedSvg(await site.get(f"{BASE}/rows.svg?_find=china"))
    (line,) = figure.find_by_class("line")  # and not “Hong Kong, China”, which matches less well
    assert figure.to_data(parse_numbers(line.get("d"))) == pytest.approx(expected, abs=0.02)
    assert {"China 1952", "China 2007"} <= set(figure.get_labels())
    assert "24 rows match “china”" in figure.caption
    timeline = ParsedSvg(await site.get(f"{BASE}/timeline.svg?_find=china"))
    for curve, scores in zip(timeline.find_by_class("line"), expected.T, strict=True):
        xs, ys = parse_numbers(curve.get("d")).reshape(-1, 2).T
        assert np.corrcoef(xs, YEARS[CHINA])[0, 1] == pytest.approx(1)
        assert np.corrcoef(ys, scores)[0, 1] == pytest.approx(-1, abs=1e-4)


async def test_row_page_shows_its_entity_over_time(site):
    text = (await site.get(f"{BASE}/row/3")).text
    assert "A line follows “Afghanistan” from 1952 to 2007." in text
    assert "Scores over time" in text
    assert "Fit on 1962, project the others" in text


async def test_search_that_matches_many_entities_draws_no_trajectory(site):
    figure = ParsedSvg(await site.get(f"{BASE}/rows.svg?_find=Europe"))
    assert not figure.find_by_class("line")
    assert "360 rows match “Europe”, and 20 of them are ringed." in figure.caption
    assert (await site.get(f"{BASE}/timeline.svg?_find=Europe")).status_code == 400


@pytest.mark.parametrize("kind", ["table", "view"])
async def test_save_follows_the_fitted_period(site, path, kind):
    url = f"{BASE}/save?_fit_period=2007&_extra=rank"
    response = await site.post(url, ROOT_ACTOR, json={"table": "saved", "as": kind})
    assert response.status_code == 201, response.text
    new_row = {**ROWS[0], "year": 2012}
    run_sql(path, f"insert into panel values {tuple(new_row.values())}")
    if kind == "table":
        response = await site.post("/data/saved/-/pca/refresh", ROOT_ACTOR, json={})
        assert response.status_code == 200, response.text
    saved = {(r["country"], r["year"]): r for r in fetch_rows(path, "select * from saved")}
    rows = [saved[row["country"], row["year"]] for row in (*ROWS, new_row)]
    is_fitted = np.append(YEARS == 2007, False)
    expected = compute_scores(to_matrix([*ROWS, new_row]), is_fitted)[:, 0]
    assert [row["pc1"] for row in rows] == pytest.approx(expected)
    assert [not row["supplementary"] for row in rows] == list(is_fitted)
    assert (rows[-1]["pc1_rank"], rows[-1]["pc1_percentile"]) == (1, 100)
    assert sorted(row["pc1_rank"] for row in rows if row["year"] == 1952) == list(range(1, 143))


async def test_pivoted_long_table_is_a_panel(tmp_path):
    names = ["lifeExp", "pop", "gdpPercap"]
    cells = [(row["country"], row["year"], name, row[name]) for row in ROWS for name in names]
    columns = ["country", "year", "indicator", "value"]
    site = Site(add_table(tmp_path / "data.db", "panel", columns, cells))
    query = "_pivot_index=country&_pivot_index=year&_pivot_column=indicator&_pivot_value=value"
    query += "&_fit_period=2007&_orient=lifeExp&_extra=rank"
    expected = compute_scores(to_matrix(ROWS), YEARS == 2007)[:, 0]
    assert ">Norway 2007</a>" in (await site.get(f"{BASE}/ranking?{query}")).text
    rows = fetch_rows(tmp_path / "data.db", (await site.get(f"{BASE}.sql?{query}")).text)
    assert sorted(row["pc1"] for row in rows) == pytest.approx(sorted(expected))
    assert sum(row["pc1_rank"] == 1 for row in rows) == len(set(YEARS))
