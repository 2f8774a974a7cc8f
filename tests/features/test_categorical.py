"""FAMD and MCA, against FactoMineR and against an SVD of the indicator matrix."""

import json
import pickle
import sqlite3
import tracemalloc
from contextlib import closing

import numpy as np
import pytest
from click.testing import CliRunner
from datasette.cli import cli
from hypothesis import given
from hypothesis import strategies as st
from method_support import assert_close, get_values, stack_axes
from support import REFERENCE, ROOT_ACTOR, fetch_rows, run_sql
from survey_support import (
    assert_scores,
    make_report,
    make_survey,
    read_mixed_reference,
    solve_mixed,
)

from datasette_acp.api import analyse
from datasette_acp.decomposition.indicators import count_level_pairs
from datasette_acp.features.pipeline import Pipeline
from datasette_acp.scan import scanner


@pytest.mark.parametrize("case", ["geomorphology_famd", "tea_mca"])
async def test_results_match_factominer(tmp_path, case):
    expected = json.loads((REFERENCE / "mixed" / f"{case}.json").read_text())
    columns = read_mixed_reference(case)
    columns["manner"] = columns.pop("how", [None] * expected["n"])  # SQLite reads it as How
    categorical = ["manner" if n == "how" else n for n in np.ravel(expected["categorical"])]
    report = make_report(tmp_path, columns, column=expected["columns"], categorical=categorical)
    summary = await report.get_summary()
    assert (summary["method"], summary["adjustments"]) == (expected["method"], [])
    assert_close(get_values(summary["components"], "eigenvalue"), expected["eigenvalues"])
    signs = assert_scores((await report.get_scores())[:40], expected["scores"], 5)
    assert [variable["name"] for variable in summary["variables"]] == expected["columns"]
    for variable in summary["variables"]:
        assert_close(variable["coord"] * signs, expected["variables"][variable["name"]]["coord"])
        assert_close(variable["contrib"], expected["variables"][variable["name"]]["contrib"])
    for column, reference in zip(
        summary["categories"], expected["categories"].values(), strict=True
    ):
        assert_close(column["eta2"], reference["eta2"])
        assert {level["value"] for level in column["levels"]} == reference["levels"].keys()
        for level in column["levels"]:
            numbers = reference["levels"][level["value"]]
            assert level["n"] == columns[column["name"]].count(level["value"])
            assert_close(level["coord"] * signs, numbers["coord"])
            assert_close(level["v_test"] * signs, numbers["v_test"])
            assert_close(level["contrib"], numbers["contrib"])


@given(st.lists(st.sampled_from([1, 2, 3, 7, 100]), min_size=1, max_size=9), st.integers(1, 60))
def test_pair_counts_equal_the_product_of_the_indicators(level_counts, row_count):
    random = np.random.default_rng(row_count)
    codes = [random.integers(count, size=row_count) for count in level_counts]
    indicators = np.hstack([np.eye(n)[each] for n, each in zip(level_counts, codes, strict=True)])
    assert (count_level_pairs(codes, level_counts) == indicators.T @ indicators).all()


@pytest.mark.parametrize("has_numbers", [False, True])
@pytest.mark.parametrize("is_weighted", [False, True])
async def test_many_blocks_match_one_svd(tmp_path, monkeypatch, has_numbers, is_weighted):
    monkeypatch.setattr(scanner, "BLOCK_ROWS", (70, 70))
    monkeypatch.setattr("datasette_acp.analysis.batches.MAX_INDICATOR_CELLS", 600)
    survey, random = make_survey(300), np.random.default_rng(1)
    survey["choice_a"][random.random(300) < 0.15] = None
    survey["choice_b"][250:] = "late"
    size, weights = random.normal(size=300), random.uniform(0.5, 2, 300)
    options = {"column": ["size"] * has_numbers, "weight": ["w"] * is_weighted}
    columns = {**survey, "size": size, "w": weights}
    report = make_report(tmp_path, columns, categorical=list(survey), **options)
    eigenvalues, scores = solve_mixed(
        survey.values(), [size] * has_numbers, weights if is_weighted else None
    )
    summary = await report.get_summary()
    assert_close(get_values(summary["components"], "eigenvalue"), eigenvalues)
    assert_scores(await report.get_scores(size=90), scores)
    missing, is_missing = summary["categories"][0]["levels"][-1], np.equal(survey["choice_a"], None)
    assert (missing["value"], missing["n"]) == (None, is_missing.sum())
    masses = weights[is_missing] if is_weighted else None
    centre = np.average(scores[is_missing], axis=0, weights=masses)[: len(eigenvalues)]
    centre /= 1 if has_numbers else np.sqrt(eigenvalues)
    assert_close(
        missing["cos2"],
        (centre**2 / (centre**2).sum())[:5]
        if has_numbers
        else centre[:5] ** 2
        / (1 / np.average(is_missing, weights=weights if is_weighted else None) - 1),
    )
    assert_close(
        (await report.get_row(295))["coord"][:3],
        stack_axes(await report.get_scores(), "pc{}", 3)[294],
    )


async def test_an_unseen_level_adds_zero_and_is_flagged_everywhere(tmp_path):
    survey = make_survey(120)
    survey["choice_a"][0], survey["choice_b"][1] = "violet", None
    report = make_report(tmp_path, survey, sup_row=[1, 2, 3])
    scores = solve_mixed(survey.values(), fitted=slice(3, None))[1]
    new_rows = [{name: values[index] for name, values in survey.items()} for index in range(4)]
    formula = (await report.site.get(report.build_url(".sql"))).text
    for rows in (
        await report.get_scores(),
        (await report.project(new_rows)).json()["rows"],
        fetch_rows(tmp_path / "data.db", formula),
    ):
        assert_scores(rows, scores[: len(rows)])
        assert [row["unseen"] for row in rows[:4]] == [1, 1, 0, 0]
    assert (await report.get_summary())["left_out"][1:] == []
    assert "violet (unseen in the fit)" in (await report.site.get(report.build_url("/row/1"))).text


async def test_the_formula_reads_cells_as_the_scan_does(tmp_path):
    survey = make_survey(90, 3)
    cells = [1, "1", 1.0, " 1\t", 2.5, "2.5", "it's", "IT'S", "", None, " ", "a\0b", 2**62, "nan"]
    survey["odd"] = [cells[index % len(cells)] for index in range(90)]
    report = make_report(tmp_path, survey, categorical=list(survey), disable="all")
    levels = (await report.get_summary())["categories"][-1]["levels"]
    assert sorted(level["n"] for level in levels) == [6, 6, 6, 6, 6, 14, 18, 28]
    formula = (await report.site.get(report.build_url(".sql"))).text
    expected = stack_axes(await report.get_scores(), "pc{}", 5)
    assert_close(stack_axes(fetch_rows(tmp_path / "data.db", formula), "pc{}", 5), expected)


@pytest.mark.parametrize("kind", ["table", "view"])
@pytest.mark.parametrize("has_numbers", [False, True])
async def test_a_save_and_its_refresh(tmp_path, kind, has_numbers):
    survey, size = make_survey(101), np.random.default_rng(1).normal(size=101)
    survey["choice_a"][100] = "violet"
    columns, path = {**survey, "size": size}, tmp_path / "data.db"
    options = {"column": ["size"] * has_numbers, "categorical": list(survey), "disable": "all"}
    report = make_report(tmp_path, {n: c[:100] for n, c in columns.items()}, **options)
    saved = await report.site.post(report.build_url("/save"), ROOT_ACTOR, json={"as": kind})
    assert saved.status_code == 201, saved.text
    last_row = ", ".join(repr(column.tolist()[100]) for column in columns.values())
    run_sql(path, f"insert into t values (101, {last_row})")
    rows = fetch_rows(path, "select * from t_pca")
    before = solve_mixed(survey.values(), [size] * has_numbers, fitted=slice(100))[1]
    assert_scores(rows, before[: 100 + (kind == "view")])
    assert rows[-1]["unseen"] == (kind == "view")
    refreshed = await report.site.post("/data/t_pca/-/pca/refresh", ROOT_ACTOR, json={})
    assert refreshed.status_code == 200, refreshed.text
    rows = fetch_rows(path, "select * from t_pca")
    assert_scores(rows, solve_mixed(survey.values(), [size] * has_numbers)[1])
    assert rows[-1]["unseen"] == 0


@pytest.mark.parametrize("cells", [{}, {"choice_a": ["red"]}])
async def test_a_new_row_needs_a_scalar_in_every_column(tmp_path, cells):
    response = await make_report(tmp_path, make_survey(60, 3)).project(
        [{"choice_b": "red", "choice_c": None, **cells}]
    )
    assert (response.status_code, response.json()["code"]) == (400, "bad_value")
    assert "choice_a" in response.json()["error"]


def test_the_pipeline_survives_json_and_pickle(tmp_path):
    survey = make_survey(80)
    make_report(tmp_path, survey)
    with closing(sqlite3.connect(tmp_path / "data.db")) as connection:
        result = analyse(connection, "t", categorical=list(survey))
    row = {name: values[0] for name, values in survey.items()}
    for pipeline in (
        pickle.loads(pickle.dumps(result.pipeline)),
        Pipeline.from_json(json.loads(json.dumps(result.pipeline.to_json()))),
    ):
        assert_close(pipeline.transform([row])[0, 0], result.scores["pc1"][0])


def test_memory_stays_far_below_the_indicator_matrix():
    row_count, random = 40_000, np.random.default_rng(0)
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("create table t (id integer primary key, a, b, c, d, e)")
        rows = random.integers(80, size=(row_count, 5)).tolist()
        connection.executemany("insert into t values (null, ?, ?, ?, ?, ?)", rows)
        tracemalloc.start()
        try:
            result = analyse(connection, "t", categorical=list("abcde"))
            peak_bytes = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert len(result.summary["components"]) == 395
    assert peak_bytes < 8 * row_count * 400 / 3


async def test_clusters_and_selections_are_described_by_their_levels(tmp_path):
    survey = make_survey()
    report = make_report(tmp_path, survey, clusters=3)
    rows = await report.get_scores()
    clusters = (await report.get_summary())["clusters"]["items"]
    assert len(clusters) == 3
    for cluster in clusters:
        level = cluster["categories"][0]
        is_member = np.array([row["cluster"] == cluster["number"] for row in rows])
        assert level["n"] == (survey[level["group"]][is_member] == level["value"]).sum()
    assert "Above average" not in (await report.site.get(report.build_url("/groups"))).text
    selection = await report.site.get_json(report.build_url("/selection.json", box="0.5,-9,9,9"))
    assert selection["variables"] == []
    assert selection["categories"][0]["percent"] > 60


def test_the_command_takes_categorical_columns(data):
    options = ["--categorical", "species", "--categorical", "island"]
    text = CliRunner().invoke(cli, ["acp", str(data), "penguins", *options]).stdout
    assert "344 rows and 2 categorical columns" in text
    assert ["species", "Gentoo", "124"] in [line.split()[:3] for line in text.splitlines()]
