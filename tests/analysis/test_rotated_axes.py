"""Promax, rotated planes and reliability through HTTP, on a personality survey."""

import json
import re
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from click.testing import CliRunner
from datasette.cli import cli
from method_support import Report, assert_close, stack_axes
from support import REFERENCE, Site, add_table, fetch_rows
from svg_reading import ParsedSvg

from datasette_acp.api import analyse

CSV_PATH = REFERENCE / "mixed" / "bfi_promax.csv"
EXPECTED = json.loads(CSV_PATH.with_suffix(".json").read_text())
ITEMS = list(EXPECTED["promax"]["loadings"])
ANSWERS = np.genfromtxt(CSV_PATH, delimiter=",", skip_header=1)
ANSWERS = ANSWERS[~np.isnan(ANSWERS).any(axis=1)]
PLANE = {"x": "rc1", "y": "rc3"}


@pytest.fixture
def path(tmp_path):
    rows = [[*row, "high" if row[15] > 3 else "low"] for row in ANSWERS.tolist()]
    return add_table(tmp_path / "data.db", "t", [*ITEMS, "temper"], rows)


@pytest.fixture
def report(path):
    site = Site(path, plugin={"allow_save": True})
    yield Report(site, "t", column=ITEMS, group="temper", rotate="promax")
    site.close()


async def test_promax_matches_r(report):
    rotation = (await report.get_summary())["rotation"]
    actual = np.array(list(rotation["loadings"].values()))
    expected = np.array(list(EXPECTED["promax"]["loadings"].values()))
    alignment = np.round(np.linalg.lstsq(actual, expected)[0])
    assert_close(actual @ alignment, expected, 1e-4)
    correlation = alignment.T @ rotation["correlation"] @ alignment
    assert_close(correlation, EXPECTED["promax"]["correlation"], 1e-4)
    scores = stack_axes(await report.get_scores(), "rc{}", 5)
    assert_close(np.cov(scores.T, ddof=0), rotation["correlation"])


async def test_the_formula_gives_the_promax_scores(report, path):
    response = await report.site.get(report.build_url(".sql"))
    with closing(sqlite3.connect(path)) as connection:
        connection.row_factory = sqlite3.Row
        actual = stack_axes(connection.execute(response.text).fetchall(), "rc{}", 5)
    assert_close(actual, stack_axes(await report.get_scores(), "rc{}", 5))


async def test_a_save_holds_the_scores_of_the_report(report, path):
    arguments = ["acp", str(path), "t", "--rotate", "promax", "--extra", "rank,bootstrap"]
    assert CliRunner().invoke(cli, [*arguments, "--save", "saved"]).exit_code == 0
    names = ["rc1", "rc5", "pc1_rank_low", "pc1_rank_high"]
    actual = fetch_rows(path, f"select {', '.join(names)} from saved order by rowid")
    scores = await report.get_scores(extra="rank,bootstrap")
    assert_close(
        [[*row.values()] for row in actual], [[row[name] for name in names] for row in scores]
    )


async def test_reliability_matches_r(report, path):
    with closing(sqlite3.connect(path)) as connection:
        actual = analyse(connection, "t", column=ITEMS[:5], extra="reliability").summary
    assert_close(actual["reliability"]["alpha"], EXPECTED["alpha"]["standardised"])
    assert actual["reliability"]["reversed"] == ["A1"]
    assert list(actual["reliability"]["alpha_if_dropped"]) == ITEMS[:5]
    scales = (await report.get_summary(extra="reliability"))["reliability"]["by_component"]
    (agreeableness,) = (scale for scale in scales if "A2" in scale["items"])
    assert agreeableness["items"] == EXPECTED["alpha"]["items"]
    assert_close(agreeableness["alpha"], EXPECTED["alpha"]["standardised"])


@pytest.mark.parametrize("rotate", ["varimax", "promax"])
async def test_the_map_and_the_circle_draw_the_rotated_scores(report, rotate):
    report.options["where"] = "rowid <= 300"  # past 500 rows, marks have no links
    scores = stack_axes(await report.get_scores(rotate=rotate), "rc{}", 5)[:, [0, 2]]
    rows, circle = [
        ParsedSvg(await report.site.get(report.build_url(f"/{name}.svg", rotate=rotate, **PLANE)))
        for name in ("rows", "circle")
    ]
    marks = rows.get_marks()
    assert_close([point for _link, point in marks.values()], scores[np.array([*marks]) - 1], 0.02)
    arrows = circle.get_lines("arrow")
    assert_close(
        [arrows[item][1] for item in ITEMS], np.corrcoef(ANSWERS[:300].T, scores.T)[:25, 25:], 0.01
    )
    for figure in rows, circle:
        assert any(text.startswith("Axis RC3 (") for text in figure.texts)
        assert ("correlate at" in figure.caption) == (rotate == "promax")


async def test_ellipses_and_boxes_follow_the_rotated_plane(report):
    scores = stack_axes(await report.get_scores(), "rc{}", 5)[:, [0, 2]]
    (group,) = (await report.get_summary(extra="ellipses", **PLANE))["groups"]
    assert_close(group["levels"][0]["ellipse"]["center"], scores[ANSWERS[:, 15] > 3].mean(axis=0))
    response = await report.site.get(report.build_url("/rows", box="1,1,9,9", **PLANE))
    rowids = re.findall(
        r"\d+", response.headers["location"].split("=")[-1].replace("%2C", ",")[3:-3]
    )
    assert list(map(int, rowids)) == (np.flatnonzero((scores >= 1).all(axis=1)) + 1).tolist()


async def test_clusters_do_not_depend_on_the_plane(report):
    report.options["where"] = "rowid <= 300"

    async def get_clusters(**plane):
        figure = ParsedSvg(
            await report.site.get(report.build_url("/rows.svg", clusters=3, **plane))
        )
        return {
            link.get("href").split("?")[0]: group.get("data-level")
            for group in figure.find_by_class("marks")
            for link in group
        }

    expected = await get_clusters()
    assert len(set(expected.values())) == 3
    assert await get_clusters(**PLANE) == expected


@pytest.mark.parametrize("page", ["", "/axes", "/variables", "/groups", "/row/7"])
async def test_pages_name_the_rotated_axes(report, page):
    response = await report.site.get(report.build_url(page, **PLANE))
    assert response.status_code == 200
    assert "Axis RC3" in response.text


async def test_the_loadings_table_is_sorted_by_component(report):
    html = (await report.site.get(report.build_url("/variables"))).text
    table = html.split("<caption>Rotated loadings")[1].split("</table>")[0]
    cells = re.findall(r'<td class="([^"]*)" data-value="([^"]*)"', table)
    loadings = np.abs([float(value) for _css, value in cells]).reshape(25, 5)
    order = list(zip(loadings.argmax(axis=1), -loadings.max(axis=1), strict=True))
    assert order == sorted(order)
    assert ["acp-faded" in css for css, _value in cells] == (loadings < 0.3).ravel().tolist()
    assert re.search(r"Axis RC\d \([\d.]+%\) rises with “N\d”, “N\d” and “N\d”", html)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"x": "rc1", "rotate": ""}, "add _rotate=varimax"),
        ({"x": "rc6"}, "There is no axis 6"),
        ({"x": "rc2"}, "two different axes"),
        ({"x": "rc0"}, "_x must be"),
    ],
)
async def test_an_invalid_rotated_plane_is_refused(report, options, message):
    assert (await report.site.get(report.build_url("", **options))).status_code == 400
    error = await report.site.get_json(report.build_url("/rows.svg", **options), status=400)
    assert message in error["error"]


@pytest.mark.parametrize("is_active", [True, False])
async def test_orient_turns_the_rotated_axes(report, is_active):
    columns = ITEMS if is_active else ITEMS[1:]
    options = {"column": columns, "orient": ITEMS[0], "flip": 2}
    scores = stack_axes(await report.get_scores(**options), "rc{}", 5)
    assert (np.corrcoef(ANSWERS[:, 0], scores.T)[0, 1:] > 0).all()
    unoriented = stack_axes(await report.get_scores(column=columns), "rc{}", 5)
    assert_close(np.abs(scores), np.abs(unoriented))
    assert (scores * unoriented < 0).any()
    rotation = (await report.get_summary(**options))["rotation"]
    structure = np.corrcoef(ANSWERS[:, -len(columns) :].T, scores.T)[:-5, -5:]
    assert_close(np.array([*rotation["loadings"].values()]) @ rotation["correlation"], structure)
