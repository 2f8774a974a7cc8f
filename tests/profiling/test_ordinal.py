"""Worded and numbered answers."""

import json
from urllib.parse import urlencode

import numpy as np
import pytest
from reading_support import NAMES, Table, append_columns, assert_analyses, make_matrix

AGREEMENT = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
SCALES = [
    AGREEMENT,
    ["STRONGLY DISAGREE", "SOMEWHAT DISAGREE", "SOMEWHAT AGREE", "STRONGLY AGREE"],
    ["Pas du tout d’accord", "Plutôt pas d'accord", "Plutôt d'accord", "Tout à fait d'accord"],
    ["Very dissatisfied", "Dissatisfied", "Neither satisfied nor dissatisfied", "Satisfied"],
    ["Pas du tout satisfait(e)", "Peu satisfait(e)", "Assez satisfait(e)", "Très satisfait(e)"],
    ["never", "rarely", "sometimes", "often", "always"],
    ["Jamais", "Rarement", "Parfois", "Souvent", "Toujours"],
    ["Not at all important", "Slightly important", "Moderately important", "Very important"],
    ["Not at all", "A little", "Moderately", "Quite a bit", "Extremely"],
    ["Very unlikely", "Unlikely", "Likely", "Very likely"],
    ["Poor", "Fair", "Good", "Very good", "Excellent"],
    ["Very unfavorably", "Somewhat unfavorably", "Somewhat favorably", "Very favorably"],
    ["1 - Not at all", "2", "3", "4", "5 - Extremely"],
    ["Bland (1)", "Mild (2)", "Hot (3)"],
    ["1 Poor", "2 Fair", "3 Good"],
    ["Strongly disagree", "2", "3", "4", "Strongly agree"],
]


def make_scores(level_count, row_count=80):
    return np.random.default_rng(0).integers(1, level_count + 1, (row_count, 3))


def to_labels(scores, levels):
    return [[levels[score - 1] for score in row] for row in scores]


def encode_ordinal(*declarations):
    return urlencode([("_ordinal", json.dumps(declaration)) for declaration in declarations])


@pytest.mark.parametrize("levels", SCALES, ids=lambda levels: levels[0])
async def test_a_known_scale_is_scored_in_order(tmp_path, levels):
    scores = make_scores(len(levels))
    rows = to_labels(scores, levels)
    for index, non_answer in enumerate(["Don't know", "Ne sait pas", "Prefer not to say"] * 3):
        rows[index][0] = non_answer
    summary = await Table(tmp_path, NAMES, rows).get_summary()
    assert_analyses(summary, scores[9:])
    assert summary["variables"][0]["levels"][: len(levels)] == levels


async def test_a_level_that_nobody_chose_keeps_its_score(tmp_path):
    scores = make_scores(5)
    scores[:, 0] = np.r_[1, scores[1:, 0].clip(min=3)]
    scores[:, 1] = scores[:, 1].clip(min=3)
    summary = await Table(tmp_path, NAMES, to_labels(scores, AGREEMENT)).get_summary()
    assert_analyses(summary, scores)


async def test_a_scale_without_a_midpoint_does_not_borrow_one(tmp_path):
    scores = make_scores(5)
    scores[:, 2] = make_scores(4)[:, 2]
    rows = to_labels(scores, AGREEMENT)
    for row, score in zip(rows, scores[:, 2], strict=True):
        row[2] = [*AGREEMENT[:2], *AGREEMENT[3:]][score - 1]
    assert_analyses(await Table(tmp_path, NAMES, rows).get_summary(), scores)


async def test_a_level_in_the_last_row_counts(tmp_path):
    scores = np.vstack([make_scores(4, 3000) + 1, [1, 1, 1]])
    rows = to_labels(scores, ["Never", "Rarely", "Sometimes", "Often", "Always"])
    assert_analyses(await Table(tmp_path, NAMES, rows).get_summary(), scores)


async def test_a_numbered_non_answer_is_missing(tmp_path):
    scores = make_scores(3)
    rows = [*to_labels(scores, SCALES[-2]), *[["9 - Don't know", "1 Poor", "3 Good"]] * 9]
    assert_analyses(await Table(tmp_path, NAMES, rows).get_summary(), scores)


@pytest.mark.parametrize(
    "labels",
    [
        ["red", "green", "blue"],
        ["good", "bad"],
        ["Fair", "Good", "Premium", "Ideal"],
        ["1 - North", "2 - South", "3 - East"],
        ["Room - 1", "Room - 2", "Room - 3"],
        ["Paris (75)", "Rhône (69)", "Nord (59)"],
    ],
    ids=lambda labels: labels[0],
)
async def test_words_with_no_evident_order_stay_categorical(tmp_path, labels):
    matrix = make_matrix(10 * len(labels), 2)
    summary = await Table(tmp_path, NAMES, append_columns(matrix, labels * 10)).get_summary()
    assert_analyses(summary, matrix)
    assert [group["name"] for group in summary["groups"]] == ["c"]


async def test_scoring_can_be_undone(tmp_path):
    matrix = make_matrix(40, 2)
    table = Table(tmp_path, NAMES, append_columns(matrix, AGREEMENT * 8))
    assert_analyses(await table.get_summary(), append_columns(matrix, [1, 2, 3, 4, 5] * 8))
    summary = await table.get_summary("_disable=ordinal")
    assert_analyses(summary, matrix)
    assert [group["name"] for group in summary["groups"]] == ["c"]


@pytest.mark.parametrize("cells", [["None", "mild", "SEVERE", "other"], [30, 10.0, "20", 40]])
async def test_declared_levels_are_scored_and_others_are_missing(tmp_path, cells):
    matrix = make_matrix(40, 2)
    table = Table(tmp_path, NAMES, append_columns(matrix, cells * 10))
    levels = [str(cell).lower().removesuffix(".0") for cell in cells[:3]]
    summary = await table.get_summary(encode_ordinal(["c", *levels]))
    expected = np.array(append_columns(matrix, [1, 2, 3, 0] * 10))
    assert_analyses(summary, expected[expected[:, 2] > 0])
    assert summary["variables"][2]["levels"] == levels


@pytest.mark.parametrize(
    "value, message",
    [
        ("c", "must be a JSON array"),
        ('["c", "x"]', "must be a JSON array"),
        ('["c", "x", "x"]', "must be a JSON array"),
        ('["c", "x", null]', "must be a JSON array"),
        ('["d", "x", "y"]', "“d”"),
    ],
)
async def test_a_bad_declaration_is_refused(tmp_path, value, message):
    table = Table(tmp_path, NAMES, make_matrix())
    assert message in (await table.get_error(urlencode({"_ordinal": value})))["error"]


async def test_the_report_shows_each_scale_once(tmp_path):
    table = Table(tmp_path, NAMES, to_labels(make_scores(5), AGREEMENT))
    page = (await table.site.get("/data/t/-/pca")).text
    assert page.count(f"<dt><strong>{' &lt; '.join(AGREEMENT)}</strong>") == 1


@pytest.mark.parametrize("scores", [["1", "1"], ["1", ""], ["1", "x"]])
async def test_the_form_needs_two_distinct_scores(tmp_path, scores):
    table = Table(tmp_path, NAMES, make_matrix())
    fields = {"_answer_column": "c", "_answer": ["low", "high"], "_answer_score": scores}
    response = await table.site.get(f"/data/t/-/pca/scale?{urlencode(fields, doseq=True)}")
    assert response.status_code == 400
    assert "a score each, all different" in response.text


async def test_a_declared_scale_among_many_other_answers(tmp_path):
    scores = make_scores(len(AGREEMENT), 800)
    rows = to_labels(scores, AGREEMENT)
    for index in range(300):  # more distinct cells than a block has codes for
        rows[index][0] = f"comment {index}"
    query = encode_ordinal(*([name, *AGREEMENT] for name in NAMES))
    summary = await Table(tmp_path, NAMES, rows).get_summary(
        f"{query}&_column=a&_column=b&_column=c"
    )
    assert_analyses(summary, scores[300:])
