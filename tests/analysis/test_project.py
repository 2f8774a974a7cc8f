"""project.json: new observations against a fitted analysis."""

import json

import numpy as np
import pytest
from method_support import (
    ReferencePca,
    Report,
    assert_close,
    get_values,
    make_correlated_matrix,
    stack_axes,
)
from support import parse_strict_json

from datasette_acp.analysis.projection import MAX_NEW_ROWS

ROWS = make_correlated_matrix(40, 4) + 20
VALID_ROW = {"x0": 20, "x1": 21.5, "x2": 19, "x3": 22}


async def project_rows(report, rows, **options):
    response = await report.project(rows, **options)
    assert response.status_code == 200, response.text
    return parse_strict_json(response.text)["rows"]


async def test_new_rows_match_the_textbook(tmp_path):
    new, pca = make_correlated_matrix(MAX_NEW_ROWS, 4, seed=1) + 20, ReferencePca(ROWS)
    report = Report.from_matrix(tmp_path, ROWS, components=2)
    actual = await project_rows(
        report, [dict(zip(VALID_ROW, row, strict=True)) for row in new.tolist()]
    )
    scores = pca.standardise(new) @ pca.vectors
    assert list(actual[0]) == ["pc1", "pc2", "pc1_cos2", "pc2_cos2", "dist", "t2", "residual"]
    assert_close(stack_axes(actual, "pc{}", 2), scores[:, :2])
    assert_close(
        stack_axes(actual, "pc{}_cos2", 2), scores[:, :2] ** 2 / (scores**2).sum(1)[:, None]
    )
    assert_close(get_values(actual, "t2"), (scores**2 / pca.eigenvalues)[:, :2].sum(axis=1))
    assert_close(get_values(actual, "residual"), np.linalg.norm(scores[:, 2:], axis=1))


async def test_a_new_row_scores_as_a_supplementary_one(tmp_path):
    options = {"log": "x1", "flip": 1, "ddof": 1, "clusters": 3, "rotate": "varimax"}
    report = Report.from_matrix(tmp_path, ROWS, sup_row=1, components=3, **options)
    stored = (await report.get_scores(extra="quality,outliers"))[0]
    (actual,) = await project_rows(report, [stored])
    assert {"cluster", "rc3"} < actual.keys()
    assert actual == pytest.approx({name: stored[name] for name in actual})


async def test_text_is_read_as_the_table_spells_it(tmp_path):
    report = Report.from_matrix(tmp_path, np.char.replace(ROWS.round(2).astype(str), ".", ","))
    from_text, from_number = await project_rows(report, [{**VALID_ROW, "x1": " 21,5 "}, VALID_ROW])
    assert from_text == pytest.approx(from_number)


@pytest.mark.parametrize(
    "cell", [None, "", "NA", "12 kg", True, [1], {"a": 1}, 1e200, 10**400, "1e999", "\ud800"]
)
async def test_an_unreadable_value_names_its_row_and_column(tmp_path, cell):
    report = Report.from_matrix(tmp_path, ROWS, missing="mean")
    body = json.dumps({"rows": [VALID_ROW, {**VALID_ROW, "x2": cell}]})
    response = await report.site.post(
        report.build_url("/project.json"),
        content=body,
        headers={"content-type": "application/json"},
    )
    error = parse_strict_json(response.text)["error"]
    assert response.status_code == 400 and "Row 2" in error and "“x2”" in error


@pytest.mark.parametrize(
    "rows, code",
    [
        (None, "bad_body"),
        ([], "bad_body"),
        ([[1, 2]], "bad_body"),
        ([{}], "bad_value"),
        ([{**VALID_ROW, "x0": 0}], "bad_value"),
        ([VALID_ROW] * (MAX_NEW_ROWS + 1), "too_many_rows"),
    ],
)
async def test_invalid_rows_are_rejected(tmp_path, rows, code):
    response = await Report.from_matrix(tmp_path, ROWS, log="x0").project(rows)
    assert (response.status_code, response.json()["code"]) == (400, code)


async def test_vectors_with_a_constant_dimension(tmp_path):
    vectors = np.column_stack([ROWS, np.ones(len(ROWS))]).tolist()
    report = Report.from_matrix(tmp_path, np.empty((40, 0)), {"v": list(map(json.dumps, vectors))})
    actual = await project_rows(report, [{"v": vector} for vector in vectors])
    assert_close(stack_axes(actual, "pc{}", 4), ReferencePca(ROWS, scale=False).scores)
    assert_close(get_values((await report.get_row(1))["variables"], "stored"), ROWS[0])
    for invalid_vector in ([1, 2], [1e300] * 5, "text", None):
        assert (
            "list of 5 numbers" in (await report.project([{"v": invalid_vector}])).json()["error"]
        )
