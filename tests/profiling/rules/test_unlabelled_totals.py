"""A total is left out even if its label is blank; an ordinary row with a blank label stays."""

import numpy as np
import pytest
from reading_support import (
    NAMES,
    Table,
    append_columns,
    assert_analyses,
    get_dropped_counts,
    make_matrix,
)


@pytest.mark.parametrize("blank", [None, "", " "])
@pytest.mark.parametrize("row_count, index", [(6, 6), (40, 0), (40, 40), (6000, 3111)])
async def test_total_with_a_blank_label(tmp_path, blank, row_count, index):
    matrix = make_matrix(row_count)
    rows = append_columns(matrix, [f"shop {n}" for n in range(row_count)])
    rows.insert(index, [*matrix.sum(axis=0).round(2).tolist(), blank])
    summary = await Table(tmp_path, [*NAMES, "shop"], rows).get_summary()
    assert_analyses(summary, matrix)
    assert get_dropped_counts(summary) == {"total": 1}


@pytest.mark.parametrize("label_column", ["shop", "year"])
async def test_other_rows_with_a_blank_label_stay(tmp_path, label_column):
    matrix = make_matrix(400)
    labels = [1600 + n if label_column == "year" else f"shop {n}" for n in range(399)]
    rows = append_columns(matrix, [None, *labels])
    rows.append([*matrix.sum(axis=0).tolist(), None])
    assert_analyses(await Table(tmp_path, [*NAMES, label_column], rows).get_summary(), matrix)


@pytest.mark.parametrize("subtotal_label, dropped", [(None, [5]), ("Total", [4, 1])])
async def test_rollup(tmp_path, subtotal_label, dropped):
    matrix, rows = make_matrix(), []
    for region, group in zip("NESW", np.split(matrix, 4), strict=True):
        rows += append_columns(group, [region] * 10, [f"shop {region}{n}" for n in range(10)])
        rows.append([*group.sum(axis=0).tolist(), region, subtotal_label])
    rows.append([*matrix.sum(axis=0).tolist(), None, None])
    summary = await Table(tmp_path, [*NAMES, "region", "shop"], rows).get_summary()
    assert_analyses(summary, matrix)
    assert [each["count"] for each in summary["rows"]["dropped"]] == dropped


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("is_sparse", [False, True])
async def test_large_rows_with_blank_labels_stay(tmp_path, seed, is_sparse):
    random = np.random.default_rng(seed)
    if is_sparse:
        matrix = np.zeros((20, 3), int)
        matrix[0] = 2
        for column in matrix.T:
            column[1 + random.choice(19, 2, replace=False)] = 1
    else:
        matrix = make_matrix(20, seed=seed) * np.sort(random.lognormal(0, 2, (20, 1)), axis=0)[::-1]
    labels = [None if n in (0, 7, 8)[: 1 + seed % 3] else f"shop {n}" for n in range(20)]
    table = Table(tmp_path, [*NAMES, "shop"], append_columns(matrix, labels))
    assert_analyses(await table.get_summary(), matrix)


@pytest.mark.parametrize("has_labels", [False, True])
async def test_exact_total_with_an_unknown_label_or_none(tmp_path, has_labels):
    matrix = make_matrix()
    with_total = np.vstack([matrix, matrix.sum(axis=0).round(2)])
    labels = [[*(f"shop {n}" for n in range(40)), "Gesamt"]] * has_labels
    table = Table(tmp_path, NAMES + ["shop"] * has_labels, append_columns(with_total, *labels))
    assert_analyses(await table.get_summary(), matrix)
    assert_analyses(await table.get_summary("_disable=summary"), with_total)


async def test_a_named_row_near_the_sum_of_the_others_stays(tmp_path):
    matrix = make_matrix()
    matrix[0] = matrix[1:].sum(axis=0) * 1.001
    rows = append_columns(matrix, [f"shop {n}" for n in range(40)])
    assert_analyses(await Table(tmp_path, [*NAMES, "shop"], rows).get_summary(), matrix)
