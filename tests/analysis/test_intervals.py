"""Bootstrap intervals through HTTP, against a plain bootstrap of the rows."""

import re

import numpy as np
import pytest
from method_support import ReferencePca, Report, assert_close, get_values
from svg_reading import ParsedSvg, parse_numbers

from datasette_acp.analysis.statistics import bootstrap


def generate_rows(row_count, seed=0):
    generator = np.random.default_rng(seed)
    factors = generator.standard_normal((row_count, 2)) @ [[3, 2, 2, 1, 0], [0, -1, 0, 2, 2]]
    return factors + generator.standard_normal((row_count, 5))


def bootstrap_first_axis(rows, draw_indexes):
    """The intervals of its share, then of its correlation with each variable."""
    replicates = []
    for _replicate in range(600):
        refit = ReferencePca(rows[draw_indexes()])
        eigenvalue = refit.eigenvalues[0]
        replicates.append([20 * eigenvalue, *(refit.vectors[:, 0] * np.sqrt(eigenvalue))])
    return np.percentile(replicates, [2.5, 97.5], axis=0).T


def assert_first_axis_intervals(summary, expected):
    """Both are simulations, so they agree to a fraction of the interval's width."""
    actual = [
        summary["components"][0]["percent_interval"],
        *(variable["cor_interval"][0] for variable in summary["variables"]),
    ]
    assert (np.abs(actual - expected) < 0.2 * np.diff(expected)).all()


@pytest.mark.parametrize("row_count", [100, 3000])
async def test_intervals_match_a_bootstrap_of_rows(tmp_path, row_count):
    report = Report.from_matrix(tmp_path, rows := generate_rows(row_count), extra="bootstrap")
    summary, generator = await report.get_summary(), np.random.default_rng(1)
    expected = bootstrap_first_axis(rows, lambda: generator.integers(row_count, size=row_count))
    assert_first_axis_intervals(summary, expected)
    assert (summary["bootstrap"]["unit"], summary["bootstrap"]["unit_count"]) == ("row", row_count)
    flipped = await report.get_summary(flip=1)
    bounds = get_values(summary["variables"], "cor_interval")[:, 0]
    assert_close(get_values(flipped["variables"], "cor_interval")[:, 0], -bounds[:, ::-1])


async def test_figures_draw_the_intervals_of_the_summary(tmp_path):
    report = Report.from_matrix(tmp_path, generate_rows(60))
    assert "_extra=bootstrap" in (await report.site.get(report.build_url(""))).text
    summary = await report.get_summary(extra="bootstrap")
    scree, circle = [
        ParsedSvg(await report.site.get(report.build_url(f"/{name}.svg", extra="bootstrap")))
        for name in ("scree", "circle")
    ]
    heights = [parse_numbers(bar.get("d"))[1:3] for bar in scree.find_by_class("interval")]
    expected = get_values(summary["components"], "percent_interval")
    assert_close(np.polyval(scree.fit_scales()[1], heights), expected, 0.1)
    bars = np.array(
        [circle.to_data(parse_numbers(b.get("d"))) for b in circle.find_by_class("interval")]
    )
    expected = get_values(summary["variables"], "cor_interval")
    for axis in (0, 1):
        assert_close(np.sort(bars[axis::2, :, axis], 0), np.sort(expected[:, axis], 0), 0.01)


@pytest.mark.parametrize("options", [{}, {"rotate": "varimax", "x": "rc1"}])
async def test_too_few_rows_have_no_intervals(tmp_path, options):
    report = Report.from_matrix(tmp_path, generate_rows(9), extra="bootstrap", **options)
    summary = await report.get_summary()
    assert summary["components"][0]["percent_interval"] is None
    assert summary["variables"][0]["cor_interval"] == [None] * 5
    assert "at least 10 rows, not 9" in (await report.site.get(report.build_url(""))).text


async def test_collinear_columns_have_one_axis_with_all_the_variance(tmp_path):
    report = Report.from_matrix(tmp_path, generate_rows(30)[:, :1] * [1, -2, 3], extra="bootstrap")
    report.options["disable"] = "all"
    (component,) = (await report.get_summary())["components"]
    assert_close(component["percent_interval"], [100, 100])
    assert (await report.site.get(report.build_url(""))).status_code == 200


def create_panel_report(directory, rows, period_count):
    index = np.arange(len(rows))
    extra_columns = {
        "country": [f"Land {i}" for i in index // period_count],
        "year": 2000 + index % period_count,
    }
    return Report.from_matrix(directory, rows, extra_columns, time="year", row_label="country")


async def test_a_panel_resamples_entities(tmp_path):
    rows = np.repeat(generate_rows(80), 6, axis=0) + 0.2 * generate_rows(480, seed=1)
    summary = await create_panel_report(tmp_path, rows, 6).get_summary(extra="bootstrap")
    assert (summary["bootstrap"]["unit"], summary["bootstrap"]["unit_count"]) == ("entity", 80)
    generator, by_entity = np.random.default_rng(1), np.arange(480).reshape(80, 6)
    expected = bootstrap_first_axis(
        rows, lambda: by_entity[generator.integers(80, size=80)].ravel()
    )
    assert_first_axis_intervals(summary, expected)


async def test_the_ranking_page_shows_intervals_within_a_period(tmp_path, monkeypatch):
    report = create_panel_report(tmp_path, generate_rows(90), 3)
    assert "_extra=bootstrap" in (await report.site.get(report.build_url("/ranking"))).text
    html = (await report.site.get(report.build_url("/ranking", extra="bootstrap"))).text
    low, high = np.array(re.findall(r"<td>\s*(\d+) to (\d+)\s*</td>", html), dtype=int).T
    ranks = np.arange(1, 31)
    assert ((low <= ranks) & (ranks <= high)).all() and (low < high).any() and high.max() == 30
    monkeypatch.setattr(bootstrap, "MAX_RANKED_ROWS", 89)
    html = (await report.site.get(report.build_url("/ranking", extra="bootstrap", page=2))).text
    assert "limited to 89 rows" in html


@pytest.mark.parametrize("column", [["x0", "x1"], []])
async def test_active_categories_have_intervals(tmp_path, column):
    rows = generate_rows(200)
    levels = np.array(["red", "green", "blue"])[np.digitize(rows[:, 2:], [-1, 1])]
    extra_columns = dict(zip("abc", levels.T, strict=True))
    report = Report.from_matrix(
        tmp_path, rows, extra_columns, column=column, categorical=[*extra_columns]
    )
    summary = await report.get_summary(extra="bootstrap,reliability")
    low, high = summary["components"][0]["percent_interval"]
    assert low < summary["components"][0]["percent"] < high
    assert len(summary["variables"]) == len(column) and summary["reliability"] is None
    for variable in summary["variables"]:
        assert variable["cor_interval"][0][0] < variable["cor"][0] < variable["cor_interval"][0][1]
    for page in "", "/ranking", "/circle.svg":
        assert (await report.site.get(report.build_url(page, extra="bootstrap"))).status_code == 200


async def test_score_rows_have_rank_intervals(tmp_path):
    report = Report.from_matrix(tmp_path, rows := generate_rows(100))
    scores = await report.get_scores(extra="rank,bootstrap")
    actual = [[row["pc1_rank_low"], row["pc1_rank_high"]] for row in scores]
    generator, ranks = np.random.default_rng(1), []
    for _replicate in range(600):
        refit = ReferencePca(rows[generator.integers(100, size=100)])
        ranks.append((-refit.standardise(rows) @ refit.vectors[:, 0]).argsort().argsort() + 1)
    assert np.abs(actual - np.percentile(ranks, [2.5, 97.5], axis=0).T).mean() < 0.5
    assert {type(rank) for bounds in actual for rank in bounds} == {int}
