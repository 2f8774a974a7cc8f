"""Samples in columns, and tables with more variables than SQLite has columns."""

import numpy as np
import pytest
from reading_support import Table, assert_analyses, get_variable_names, make_matrix
from reshaping_support import LONG_COLUMNS, PIVOT, melt_matrix

SAMPLES = [f"s{number}" for number in range(8)]
MATRIX = make_matrix(8, 5)
GENES = ["tp53", "myc", "egfr", "kras", "pten"]


def make_gene_table(directory, matrix=MATRIX, genes=GENES, **site):
    rows = [
        [n, gene, *row] for n, (gene, row) in enumerate(zip(genes, matrix.T.tolist(), strict=True))
    ]
    samples = [f"s{number}" for number in range(len(matrix))]
    return Table(directory, ["id", "gene", *samples], rows, **site)


async def test_numeric_columns_become_rows(tmp_path):
    table = make_gene_table(tmp_path)
    summary = await table.get_summary("_transpose=1")
    assert get_variable_names(summary) == GENES
    assert_analyses(summary, MATRIX)
    scores = await table.site.get_json("/data/t/-/pca/scores.json?_transpose=1")
    assert [row["column"] for row in scores["rows"]] == SAMPLES
    assert_analyses(await table.get_summary("_transpose=1&gene__not=tp53"), MATRIX[:, 1:])
    assert get_variable_names(await table.get_summary("_transpose=0")) == SAMPLES


async def test_options_name_source_columns_or_variables(tmp_path):
    table = make_gene_table(tmp_path)
    summary = await table.get_summary("_transpose=1&_exclude=s0&_exclude=tp53")
    assert_analyses(summary, MATRIX[1:, 1:])
    summary = await table.get_summary("_transpose=1&_row_label=id")
    assert get_variable_names(summary) == ["0", "1", "2", "3", "4"]


async def test_variables_are_not_taken_for_identifiers(tmp_path):
    matrix, genes = MATRIX.round(), ["ID1", "ID2", "code", "kras", "pten"]
    summary = await make_gene_table(tmp_path, matrix, genes).get_summary("_transpose=1")
    assert_analyses(summary, matrix)


async def test_total_row_and_sparse_sample(tmp_path):
    matrix = np.column_stack([MATRIX, MATRIX.sum(axis=1)])
    matrix[0, :4] = np.nan
    summary = await make_gene_table(tmp_path, matrix, [*GENES, "Total"]).get_summary("_transpose=1")
    assert_analyses(summary, MATRIX[1:])
    assert summary["rows"]["matched"] == len(MATRIX)


async def test_repeated_and_missing_labels(tmp_path):
    table = make_gene_table(tmp_path, genes=["myc", "myc", None, "s1", "kras"])
    summary = await table.get_summary("_transpose=1&_row_label=gene")
    assert get_variable_names(summary) == ["myc", "myc (2)", "row 3", "s1 (2)", "kras"]
    assert_analyses(summary, MATRIX)


@pytest.mark.parametrize("shape", ["transposed", "long", "long text"])
async def test_max_columns_limits_the_smaller_side(tmp_path, shape):
    matrix, genes = make_matrix(6, 2100), [f"g{number}" for number in range(2100)]
    plugin = {"max_columns": 50}
    if shape == "transposed":
        table, query = make_gene_table(tmp_path, matrix, genes, plugin=plugin), "_transpose=1"
    else:
        definition = "(site, indicator, value text)" if shape == "long text" else None
        rows = melt_matrix(matrix, indicators=genes)
        table, query = Table(tmp_path, LONG_COLUMNS, rows, definition, plugin=plugin), PIVOT
    summary = await table.get_summary(query)
    assert get_variable_names(summary) == genes
    z = (matrix - matrix.mean(axis=0)) / matrix.std(axis=0)
    expected = np.linalg.svd(z, compute_uv=False)[:5] ** 2 / 6
    actual = [component["eigenvalue"] for component in summary["components"]]
    np.testing.assert_allclose(actual, expected, rtol=1e-9)


async def test_max_columns_still_limits_a_table_with_many_rows(tmp_path):
    table = make_gene_table(tmp_path, plugin={"max_columns": 4})
    assert (await table.get_error("_transpose=1"))["code"] == "too_many_columns"
