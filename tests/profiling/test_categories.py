"""Which columns, rows and levels an MCA or a FAMD takes by default."""

import html
import re

import numpy as np
import pytest
from method_support import assert_close, get_values
from support import fetch_rows
from survey_support import assert_scores, make_report, make_survey, solve_mixed


def list_adjustments(summary):
    return [(each["id"], each["count"]) for each in summary["adjustments"]]


async def test_the_default_analysis_excludes_identifiers_and_free_text(tmp_path):
    survey, random = make_survey(), np.random.default_rng(1)
    others = {
        "respondent_id": random.permutation(200) + 1000,
        "name": [f"person {chr(65 + n % 26)}{chr(65 + n // 26)}" for n in range(200)],
        "comment": [f"remark {'x' * n}" if n < 12 else "no" if n < 90 else "" for n in range(200)],
        "visit": [f"2024-03-0{n % 5 + 1}" for n in range(200)],
        "town": [f"town {'y' * (n % 40)}" for n in range(200)],
        "wave": ["spring"] * 200,
        "member": random.integers(2, size=200),
    }
    summary = await make_report(tmp_path, survey | others).get_summary()
    assert (summary["method"], summary["variables"]) == ("mca", [])
    assert summary["options"]["categorical"] == [*survey, "member"]
    assert {each["column"]: each["reason"] for each in summary["left_out"]} == {
        "id": "key",
        "respondent_id": "code",
        "name": "label",
        "comment": "free_text",
        "visit": "time",
        "town": "many_levels",
        "wave": "constant",
    }


@pytest.mark.parametrize(
    "numeric_count, category_count, method",
    [(0, 3, "mca"), (1, 3, "famd"), (2, 3, "pca"), (1, 2, None)],
)
async def test_the_default_method(tmp_path, numeric_count, category_count, method):
    numbers = np.random.default_rng(1).normal(size=(numeric_count, 200))
    columns = make_survey(200, category_count) | dict(zip("xy", numbers, strict=False))
    summary = await make_report(tmp_path, columns).get_summary(status=200 if method else 400)
    assert summary.get("method") == method


async def test_one_ordinal_column_among_categories_is_a_category(tmp_path):
    survey = make_survey()
    survey["habit"] = np.resize(["Never", "Sometimes", "Often", "Always"], 200)
    summary = await make_report(tmp_path, survey).get_summary()
    assert (summary["method"], summary["adjustments"]) == ("mca", [])
    assert summary["options"]["categorical"] == list(survey)


@pytest.mark.parametrize("query", ["", "?_group=species&_scale=0"])
async def test_one_click_includes_the_categories(site, query):
    page = (await site.get(f"/data/penguins/-/pca{query}")).text
    link = html.unescape(re.search(r'href="([^"]*)">Include the categories', page)[1])
    summary = await site.get_json(link.replace("/pca?", "/pca.json?"))
    assert (summary["method"], len(summary["variables"]), summary["groups"]) == ("famd", 4, [])
    assert [column["name"] for column in summary["categories"]] == ["species", "island", "sex"]
    assert "Include the categories" not in (await site.get(link)).text


async def test_one_categorical_column_joins_the_default_columns(site):
    summary = await site.get_json("/data/iris/-/pca.json?_categorical=Species")
    assert (summary["method"], len(summary["variables"])) == ("famd", 4)
    assert_close(get_values(summary["components"], "eigenvalue").sum(), 4 + 2)


@pytest.mark.parametrize("skipped_count, blank", [(30, None), (30, "NA"), (200, "")])
async def test_nonrespondents_are_left_out_and_other_missing_values_are_levels(
    tmp_path, skipped_count, blank
):
    survey, random = make_survey(400, 8), np.random.default_rng(1)
    for values in list(survey.values())[1:]:
        values[:skipped_count] = blank
    survey["choice_b"][random.random(400) < 0.1] = blank
    report = make_report(tmp_path, survey)
    summary = await report.get_summary()
    assert list_adjustments(summary) == [("nonrespondents", skipped_count)]
    assert (summary["rows"]["matched"], summary["rows"]["used"]) == (400, 400 - skipped_count)
    assert len(summary["categories"][1]["levels"]) == 4
    scores = solve_mixed([values[skipped_count:] for values in survey.values()])[1]
    assert_scores(await report.get_scores(), scores)
    formula = (await report.site.get(report.build_url(".sql"))).text
    assert_scores(fetch_rows(tmp_path / "data.db", formula), scores)
    assert (await report.get_summary(disable="nonrespondents"))["rows"]["used"] == 400


async def test_unchecked_boxes_are_a_level(tmp_path):
    boxes = {n: np.where(values == "red", "Ticked", "") for n, values in make_survey().items()}
    summary = await make_report(tmp_path, boxes).get_summary()
    assert (summary["adjustments"], summary["rows"]["used"]) == ([], 200)


async def test_rare_levels_that_take_over_an_axis_are_pooled(tmp_path):
    survey = make_survey(300)
    for name in list(survey)[:4]:
        survey[name][:2] = "violet"
    report = make_report(tmp_path, survey)
    summary = await report.get_summary()
    assert list_adjustments(summary) == [("rare_levels", 4)]
    pooled = {name: values.copy() for name, values in survey.items()}
    assert len(summary["categories"]) >= 4
    for column in summary["categories"][:4]:
        (host,) = [level for level in column["levels"] if "pooled" in level]
        assert host["pooled"] == [host["value"], "violet"]
        pooled[column["name"]][:2] = host["value"]
    scores = solve_mixed(pooled.values())[1]
    assert_scores(await report.get_scores(), scores)
    formula = (await report.site.get(report.build_url(".sql"))).text
    assert_scores(fetch_rows(tmp_path / "data.db", formula), scores)
    assert_scores(await report.get_scores(disable="rare_levels"), solve_mixed(survey.values())[1])


async def test_several_rare_levels_make_a_level_of_their_own(tmp_path):
    survey = make_survey(300)
    for values in list(survey.values())[:4]:
        values[:15] = np.repeat(["ochre", "teal", "violet"], 5)
    levels = (await make_report(tmp_path, survey).get_summary())["categories"][0]["levels"]
    assert (levels[-1]["value"], levels[-1]["n"]) == ("(other)", 15)
    assert levels[-1]["pooled"] == ["ochre", "teal", "violet"]


async def test_a_rare_level_that_dominates_no_axis_is_kept(tmp_path):
    survey = make_survey(300)
    survey["choice_a"][:3] = "violet"
    summary = await make_report(tmp_path, survey).get_summary()
    assert (summary["adjustments"], len(summary["categories"][0]["levels"])) == ([], 4)


@pytest.mark.parametrize(
    "options, code",
    [
        ({"categorical": ["choice_a", "nothing"]}, "unknown_column"),
        ({"categorical": ["choice_a", "size"]}, "too_many_levels"),
        ({"categorical": ["choice_a", "picture"]}, "bad_option"),
        ({"categorical": ["choice_a", "wave"]}, "too_few_columns"),
        ({"categorical": ["choice_a", "size"], "weight": "size"}, "bad_option"),
        ({"categorical": ["choice_a", "choice_b"], "vector": "picture"}, "bad_option"),
        ({"scale": 0}, "bad_option"),
    ],
)
async def test_bad_requests_are_refused(tmp_path, options, code):
    others = {"size": np.arange(200) ** 0.5, "picture": [b"a", b"b"] * 100, "wave": ["one"] * 200}
    report = make_report(tmp_path, make_survey() | others)
    assert (await report.get_summary(status=400, **options))["code"] == code


@pytest.mark.parametrize("options", [{}, {"categorical": ["choice_a", "choice_b", "choice_c"]}])
async def test_categorical_cells_count_towards_the_limit(tmp_path, options):
    report = make_report(tmp_path, make_survey(), {"plugin": {"max_cells": 500}}, **options)
    assert (await report.get_summary(status=400))["code"] == "too_many_cells"


@pytest.mark.parametrize("is_ranking", [True, False])
async def test_a_ranking_is_left_out_beside_worded_ratings(tmp_path, is_ranking):
    random = np.random.default_rng(0)
    words = ["Strongly disagree", "Disagree", "Agree", "Strongly agree"]
    ratings = {name: random.choice(words, 60) for name in ("fair", "clear", "quick", "cheap")}
    marks = random.integers(1, 4, (3, 60))
    if is_ranking:
        marks = random.random((3, 60)).argsort(axis=0) + 1
    numbers = {"age": random.integers(18, 80, 60)}
    numbers |= dict(zip(["bus", "train", "car"], marks, strict=True))
    report = make_report(tmp_path, numbers | ratings)
    expected = ["age", *ratings] if is_ranking else [*numbers, *ratings]
    assert (await report.get_summary())["options"]["column"] == expected
    assert len((await report.get_summary(disable="ranking"))["variables"]) == 8


async def test_a_declared_order_turns_a_category_into_a_number(tmp_path):
    survey = make_survey()
    ordinal = '["choice_a", "red", "green", "blue"]'
    report = make_report(tmp_path, survey, categorical=list(survey), ordinal=ordinal)
    scores = np.array([["red", "green", "blue"].index(cell) for cell in survey.pop("choice_a")])
    assert_scores(await report.get_scores(), solve_mixed(survey.values(), [scores])[1])


async def test_the_resolved_options_repeat_a_pooled_analysis(tmp_path):
    survey = make_survey(300) | {"smoker": np.where(np.arange(300) < 2, "yes", "no")}
    for values in list(survey.values())[:3]:
        values[:2] = "violet"
    report = make_report(tmp_path, survey)
    summary = await report.get_summary()
    assert summary["left_out"][-1]["reason"] == "rare_levels"
    repeated = await report.get_summary(categorical=summary["options"]["categorical"])
    assert repeated["categories"] == summary["categories"]


@pytest.mark.parametrize("column_count", [3, 4, 8])
@pytest.mark.parametrize("seed", range(3))
async def test_scattered_missing_values_drop_no_row(tmp_path, column_count, seed):
    survey, random = make_survey(300, column_count, seed), np.random.default_rng(seed + 10)
    for values in survey.values():
        values[random.random(300) < 0.2] = None
    summary = await make_report(tmp_path, survey).get_summary()
    assert (summary["adjustments"], summary["rows"]["used"]) == ([], 300)


async def test_a_constant_numeric_category_is_left_out_beside_nonrespondents(tmp_path):
    survey = make_survey(200, 8)
    for values in list(survey.values())[1:]:
        values[:20] = None
    report = make_report(tmp_path, survey | {"wave": [1] * 200}, categorical=[*survey, "wave"])
    summary = await report.get_summary()
    assert (summary["rows"]["used"], summary["left_out"][-1]["reason"]) == (180, "constant")
