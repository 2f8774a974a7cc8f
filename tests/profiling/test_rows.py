"""Rows that are not data, rows with missing values, and their counts."""

import numpy as np
import pytest
from reading_support import (
    NAMES,
    Table,
    append_columns,
    assert_analyses,
    get_dropped_counts,
    get_warnings,
    make_matrix,
)

LABELS = [f"town {n}" for n in range(40)]


async def test_blank_rows_and_repeated_headers_are_excluded_and_duplicates_stay(tmp_path):
    columns, matrix = ["a", "2019", "2020", "town"], np.vstack([make_matrix(5)] * 2)
    rows = append_columns(matrix, LABELS[:10])
    rows[3:3] = [columns, [None] * 4, ["", " ", "", ""], columns, columns]
    summary = await Table(tmp_path, columns, rows).get_summary()
    assert_analyses(summary, matrix)
    assert get_dropped_counts(summary) == {"header": 3, "blank": 2}
    assert "unreadable_cells" not in get_warnings(summary)


async def test_a_repeated_header_with_an_importers_index(tmp_path):
    matrix = make_matrix(10)
    rows = [[n, *row] for n, row in enumerate([*matrix.tolist(), NAMES])]
    summary = await Table(tmp_path, ["index", *NAMES], rows).get_summary()
    assert_analyses(summary, matrix)
    assert get_dropped_counts(summary) == {"header": 1}


@pytest.mark.parametrize("label", ["Total", "GRAND TOTAL", "Ensemble", "sum", "All"])
async def test_a_total_row_is_excluded(tmp_path, label):
    matrix = make_matrix()
    total = [*matrix[:, :2].sum(axis=0).round().tolist(), matrix[:, 2].mean(), label]
    summary = await Table(
        tmp_path, [*NAMES, "town"], [*append_columns(matrix, LABELS), total]
    ).get_summary()
    assert_analyses(summary, matrix)
    assert get_dropped_counts(summary) == {"total": 1}


async def test_a_total_row_is_an_adjustment_that_can_be_undone(tmp_path):
    matrix = make_matrix()
    with_total = np.vstack([matrix, matrix.sum(axis=0)])
    table = Table(tmp_path, [*NAMES, "town"], append_columns(with_total, [*LABELS, "Total"]))
    for query in ("", "_disable=all"):
        summary = await table.get_summary(query)
        assert_analyses(summary, matrix)
        assert [(each["id"], each["count"]) for each in summary["adjustments"]] == [("total", 1)]
    assert 'pca?_disable=total">Undo' in (await table.site.get("/data/t/-/pca")).text
    assert_analyses(await table.get_summary("_disable=total"), with_total)


async def test_a_total_labelled_in_a_numeric_column(tmp_path):
    matrix = make_matrix()
    rows = [[*matrix.sum(axis=0).tolist(), "Total"], *append_columns(matrix, range(40))]
    summary = await Table(tmp_path, [*NAMES, "line"], rows).get_summary()
    assert_analyses(summary, matrix)


async def test_a_row_merely_called_total_stays(tmp_path):
    matrix = make_matrix()
    rows = append_columns(matrix, ["Total Recall", *LABELS[1:]], [1, 1] + [0] * 38)
    assert_analyses(await Table(tmp_path, [*NAMES, "film", "prize"], rows).get_summary(), matrix)


async def test_an_unlabelled_sum_that_is_kept_is_pointed_out(tmp_path):
    matrix = np.vstack([make_matrix(), make_matrix().sum(axis=0)])
    summary = await Table(tmp_path, NAMES, matrix).get_summary("_disable=summary")
    assert_analyses(summary, matrix)
    assert "dominant_row" in get_warnings(summary)


async def test_a_row_that_makes_an_axis_can_be_excluded(tmp_path):
    matrix = make_matrix()
    matrix[6, 1] = -9999
    table = Table(tmp_path, [*NAMES, "town"], append_columns(matrix, LABELS))
    (warning,) = (await table.get_summary())["warnings"]
    assert "“town 6”" in warning["message"]
    summary = await table.get_summary(f"_sup_row={warning['row']}")
    assert_analyses(summary, np.delete(matrix, 6, axis=0))
    assert (summary["warnings"], summary["rows"]["supplementary"]) == ([], 1)


@pytest.mark.parametrize("code, is_sentinel", [(-9999, True), (999, True), (99, False)])
async def test_a_recurring_code_is_a_missing_value(tmp_path, code, is_sentinel):
    matrix = make_matrix()  # near 50, so that 99 is a likely measurement
    matrix[:3, 1] = code
    summary = await Table(tmp_path, NAMES, matrix).get_summary()
    assert_analyses(summary, matrix[3:] if is_sentinel else matrix)


async def test_values_imputed_with_the_mean_are_flagged(tmp_path):
    matrix = make_matrix()
    matrix[0, 1] = matrix[1] = np.nan
    table = Table(tmp_path, [*NAMES, "town"], append_columns(matrix, LABELS))
    summary = await table.get_summary("_missing=mean&_disable=no_values")
    assert_analyses(summary, np.where(np.isnan(matrix), np.nanmean(matrix, axis=0), matrix))
    query = "_missing=mean&_disable=no_values&_extra=quality"
    scores = await table.site.get_json(f"/data/t/-/pca/scores.json?{query}")
    assert [row["imputed"] for row in scores["rows"][:3]] == [1, 1, 0]
    assert [row["pc1_cos2"] is None for row in scores["rows"][:3]] == [False, True, False]
    (dropped,) = (await table.get_summary())["rows"]["dropped"]
    assert (dropped["count"], dropped["columns"]) == (2, {"a": 1, "b": 2, "c": 1})


@pytest.mark.parametrize(
    "rows, code",
    [
        ([], "no_rows"),
        ([[None, ""], ["a", "b"]], "no_rows"),
        ([[2, 5]], "too_few_columns"),
        ([[2, 5], [3, 9]], "too_few_rows"),
        ([[2, 5], [3, 9], [None, 4], [7, None]], "too_few_rows"),
    ],
)
async def test_too_few_rows(tmp_path, rows, code):
    assert (await Table(tmp_path, ["a", "b"], rows).get_error())["code"] == code


async def test_a_result_does_not_depend_on_earlier_requests(tmp_path):
    matrix = make_matrix()
    total = [matrix[:, 0].sum(), 50, 51, "Total"]
    table = Table(tmp_path, [*NAMES, "town"], [*append_columns(matrix, LABELS), total])
    first = await table.get_summary("_column=b&_column=c")
    await table.get_summary()
    second_summary = await table.get_summary("_column=b&_column=c&_ddof=1")
    assert first["rows"] == second_summary["rows"]
