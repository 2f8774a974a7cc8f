"""The pages and figures of an MCA and a FAMD, and the titles of long questions."""

import html
import re

import numpy as np
import pytest
from support import IS_V1
from survey_support import make_report, make_survey, solve_mixed
from svg_reading import ParsedSvg, parse_numbers

from datasette_acp.analysis.titles import make_titles
from datasette_acp.figures import FIGURES
from datasette_acp.report.pages import SECTIONS

QUESTION = "How satisfied are you with the following parts of your stay?"


async def get_text(report, suffix="", **options):
    response = await report.site.get(report.build_url(suffix, **options))
    assert response.status_code == 200, (suffix, response.text)
    return html.unescape(response.text)


@pytest.mark.parametrize("has_numbers", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"clusters": 3, "weight": "w", "sup_column": "y", "group": "choice_f", "sup_row": 1},
        {"rotate": "promax", "x": "rc1", "y": "rc2", "color": "choice_b", "lang": "fr"},
        {"missing": "iterative", "ddof": 1, "flip": 1, "color": "y", "components": 2},
    ],
)
async def test_every_page_and_figure_renders(tmp_path, has_numbers, options):
    survey, random = make_survey(80), np.random.default_rng(1)
    survey["choice_a"][:20] = "<script>alert(1)</script>"
    numbers = dict(zip("xyw", random.uniform(1, 2, (3, 80)).astype(object), strict=True))
    numbers["x"][5] = None
    active = {"column": ["x"] * has_numbers, "categorical": list(survey)[:5]}
    report = make_report(tmp_path, survey | numbers, **active, **options)
    figures = [f"/{name}.svg" for name in FIGURES if name not in ("cloud", "timeline", "loadings")]
    for suffix in [*(path and f"/{path}" for path in SECTIONS), *figures, "/row/2"]:
        response = await report.site.get(report.build_url(suffix, compare=3))
        assert response.status_code == 200, (suffix, response.text)
        assert "<script>alert" not in response.text
    extras = "matrices,adequacy,description,outliers,ellipses,reliability"
    summary = await report.get_summary(extra=extras)
    assert [group["name"] for group in summary["description"][0]["groups"]][:5] == list(survey)[:5]
    assert set(summary["outliers"]["worst"][0]["t2_columns"]) <= {"x", *survey}


async def test_the_map_draws_each_level_at_its_coordinates(tmp_path):
    report = make_report(tmp_path, make_survey())
    svg = ParsedSvg(await report.site.get(report.build_url("/levels.svg")))
    drawn = {
        pin[0].text.split("\n")[0]: svg.to_data(parse_numbers(pin.get("transform")))[0]
        for pin in svg.find_by_class("pin")
    }
    expected = {
        f"{column['name']}: {level['value']}": pytest.approx(level["coord"][:2], abs=0.01)
        for column in (await report.get_summary())["categories"]
        for level in column["levels"]
    }
    assert drawn == expected


async def test_the_overview_names_the_levels_at_each_end(tmp_path):
    survey = make_survey()
    report = make_report(tmp_path, survey)
    page = await get_text(report)
    scores = np.array([row["pc1"] for row in await report.get_scores()])
    for side, sign in (("Left", -1), ("Right", 1)):
        named = re.findall(
            r"(choice_\w): <strong>(\w+)", re.search(rf"{side}</b>.*?</p>", page, re.S)[0]
        )
        assert len(named) == 3
        assert all(sign * scores[survey[column] == level].mean() > 0.4 for column, level in named)
    excess = np.maximum(solve_mixed(survey.values())[0] - 1 / 6, 0) ** 2
    assert f"gives this plane {100 * excess[:2].sum() / excess.sum():.1f}%" in page
    assert "no axis could hold more than 50.0%" in page


async def test_the_missing_level_is_named_in_the_language_of_the_page(tmp_path):
    survey = make_survey()
    survey["choice_a"][:30] = None
    report = make_report(tmp_path, survey)
    assert "choice_a: (missing)" in await get_text(report, "/variables")
    assert "(missing)" not in await get_text(report, "/variables", lang="fr")


@pytest.mark.parametrize(
    "names, descriptions, expected",
    [
        ([f"{QUESTION} [{item}]" for item in ("Bed", "Bed linen")], {}, ["Bed", "Bed linen"]),
        ([f"{QUESTION} - {item}" for item in "ABC"], {}, list("ABC")),
        (
            [f"Is it rude for a passenger to {verb}?" for verb in ("sing", "snore", "stand")],
            {},
            ["…sing?", "…snore?", "…stand?"],
        ),
        (["bill_length_mm", "bill_length_cm"], {}, ["bill_length_mm", "bill_length_cm"]),
        (["Q1", "mass"], {"Q1": "Trust", "mass": "g"}, ["Q1: Trust", "mass (g)"]),
        (["Q1", "Q2"], {"Q1": "Response", "Q2": "Response"}, ["Q1", "Q2"]),
        (
            [f"{QUESTION} Tick one.", "Unnamed: 2"],
            {f"{QUESTION} Tick one.": "Bed", "Unnamed: 2": "Food"},
            ["Bed", "Food"],
        ),
    ],
)
def test_titles(names, descriptions, expected):
    titles = make_titles(names, descriptions)
    assert [titles.get(name, name) for name in names] == expected


async def test_a_shared_question_is_shortened_and_kept_for_hover(tmp_path):
    items = ["Bed", "Food", "Staff"]
    numbers = np.random.default_rng(0).normal(size=(3, 40))
    report = make_report(
        tmp_path, {f"{QUESTION} [{i}]": n for i, n in zip(items, numbers, strict=True)}
    )
    assert f'title="{QUESTION} [Food]">Food<' in await get_text(report, "/variables")
    circle = ParsedSvg(await report.site.get(report.build_url("/circle.svg")))
    assert sorted(circle.get_labels()) == items
    assert f"{QUESTION} [Food]" in circle.get_lines("arrow")
    assert (await report.get_summary())["variables"][1]["name"] == f"{QUESTION} [Food]"


async def test_the_publishers_descriptions_are_used(tmp_path):
    columns = dict(
        zip(["Q1", "Q2", "mass"], np.random.default_rng(0).normal(size=(3, 40)), strict=True)
    )
    descriptions = {"Q1": "Trust in <b>science</b>", "mass": "As weighed on the first day"}
    metadata = {"databases": {"data": {"tables": {"t": {"columns": descriptions}}}}}
    report = make_report(tmp_path, columns, {"metadata" if IS_V1 else "config": metadata})
    page = (await report.site.get(report.build_url(""))).text
    assert "Q1: Trust in &lt;b&gt;science&lt;/b&gt;</th>" in page
    assert ">mass: As weighed on the first day<" in page


async def test_a_filter_question_does_not_colour_the_map(tmp_path):
    numbers = np.random.default_rng(0).normal(size=(3, 60)).astype(object)
    numbers[:, :15], numbers[0, 20:22] = None, None
    columns = {f"{QUESTION} [{item}]": n for item, n in zip("ABC", numbers, strict=True)}
    columns |= {"visited": ["No"] * 15 + ["Yes"] * 45, "season": ["dry", "wet"] * 30}
    report = make_report(tmp_path, columns)
    texts = ParsedSvg(await report.site.get(report.build_url("/rows.svg"))).texts
    assert "season" in texts and "visited" not in texts
    assert "most often in “A”" in await get_text(report)
