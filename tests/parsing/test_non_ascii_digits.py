"""Numbers in other digits are analysed, and the formula reads them too."""

import numpy as np
import pytest
from reading_support import Table, assert_analyses, make_matrix
from saving_support import compute_svd_scores, to_score_matrix
from support import fetch_rows, run_sql

MATRIX = make_matrix().round(2)
FULL_WIDTH = str.maketrans("0123456789.-", "０１２３４５６７８９．－")
ARABIC_INDIC = str.maketrans("0123456789.", "٠١٢٣٤٥٦٧٨٩٫")


async def get_formula(table):
    return (await table.site.get("/data/t/-/pca.sql")).text


@pytest.mark.parametrize("unit", ["", " kg"])
@pytest.mark.parametrize("row_count", [1, len(MATRIX)])
@pytest.mark.parametrize("digits", [FULL_WIDTH, ARABIC_INDIC], ids=["full-width", "arabic"])
async def test_every_row_is_scored(tmp_path, digits, row_count, unit):
    rows = [[f"{a}{unit}", b, c] for a, b, c in MATRIX.tolist()]
    for row in rows[-row_count:]:
        row[0] = row[0].translate(digits)
    table = Table(tmp_path, list("abc"), rows)
    assert_analyses(await table.get_summary(), MATRIX)
    scores = to_score_matrix(fetch_rows(table.path, await get_formula(table)))
    np.testing.assert_allclose(scores, compute_svd_scores(MATRIX), atol=1e-9)


async def test_an_earlier_formula_keeps_a_later_row_with_null_scores(tmp_path):
    table = Table(tmp_path, list("abc"), MATRIX.tolist())
    formula = await get_formula(table)
    run_sql(table.path, "insert into t values ('１２', 1, 2)")
    last_row = fetch_rows(table.path, formula)[-1]
    assert (last_row["a"], last_row["pc1"]) == ("１２", None)
