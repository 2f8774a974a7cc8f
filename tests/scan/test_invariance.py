"""What must not change a standardised analysis."""

import asyncio
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading_support import (
    Table,
    assert_analyses,
    get_dropped_counts,
    get_excluded_columns,
    make_matrix,
)

from datasette_acp.scan import scanner

SEEDS = st.integers(0, 10_000)
SHAPES = st.tuples(st.integers(8, 60), st.integers(2, 6))
BLOCK_ROWS = st.integers(1, 70)
# For values from 1,000 up, with two decimals.
NOTATIONS = st.sampled_from(
    [
        float,
        "{:.2f}".format,
        " {:+.6e} ".format,
        "{:,.2f}".format,
        "${:,.2f}".format,
        "{:.2f}%".format,
        lambda value: f"{value:.2f}".replace(".", ","),
        lambda value: f"{value:,.2f} €".replace(",", "\u202f").replace(".", ","),
        lambda value: f"{value:_.2f}".replace(".", ",").replace("_", "."),
        lambda value: value if value > 1050 else str(value),
    ]
)
CELLS = st.one_of(
    st.none(),
    st.floats(-1e6, 1e6).map(lambda value: round(value, 3)),
    st.integers(-999, 999),
    st.sampled_from(["", "NA", "inf", "1,5", "1.234", "1,234", "007", "x", "1|2", b"1", "(3)"]),
    st.text("0123456789.,-+e \t", max_size=6),
)


def compute_summary(rows, names=None, block_rows=1000, declared="", status=200):
    names = names or [f"x{n}" for n in range(len(rows[0]))]
    definition = f"({', '.join(f'{name} {declared}' for name in names)})"
    with TemporaryDirectory() as directory, patch.object(scanner, "BLOCK_ROWS", (block_rows,) * 2):
        settings = {"num_sql_threads": 0}
        table = Table(
            Path(directory), names, rows, definition, plugin={"workers": 0}, settings=settings
        )
        response = asyncio.run(table.site.get("/data/t/-/pca.json"))
    assert response.status_code in (200, status), response.text
    return response.json()


def assert_same_axes(summary, matrix):
    """Correlations with the axes, signs included, against a plain SVD."""
    standardised = (matrix - matrix.mean(axis=0)) / matrix.std(axis=0)
    _left, singular, axes = np.linalg.svd(standardised / np.sqrt(len(matrix)), full_matrices=False)
    sums = axes.sum(axis=1)
    signs = np.sign(np.where(np.abs(sums) > 1e-9, sums, axes[:, 0]))
    by_name = sorted(summary["variables"], key=lambda variable: variable["name"])
    actual = np.array([variable["cor"] for variable in by_name])
    np.testing.assert_allclose(actual, (axes.T * singular * signs)[:, :5], atol=1e-7)


@given(SEEDS, SHAPES, BLOCK_ROWS, st.booleans())
def test_row_order_and_block_size(seed, shape, block_rows, with_gaps):
    matrix = make_matrix(*shape, seed)
    incomplete = [[None, *row[1:]] for row in matrix[:3].tolist()] if with_gaps else []
    rows = matrix.tolist() + incomplete
    np.random.default_rng(seed).shuffle(rows)
    summary = compute_summary(rows, block_rows=block_rows)
    assert_analyses(summary, matrix)
    assert_same_axes(summary, matrix)


@given(SEEDS, st.permutations(range(5)))
def test_column_order(seed, order):
    matrix = make_matrix(30, 5, seed)
    assert_same_axes(compute_summary(matrix[:, order], [f"x{n}" for n in order]), matrix)


@given(SEEDS, SHAPES, BLOCK_ROWS)
def test_units_and_offsets(seed, shape, block_rows):
    random, matrix = np.random.default_rng(seed), (make_matrix(*shape, seed) * 100).round()
    offsets = random.choice([0, -1e4, 1e8, 1e12], shape[1])
    # Whole numbers and powers of two change units without rounding.
    units = 2.0 ** random.integers(-100, 100, shape[1])
    assert_same_axes(compute_summary((matrix + offsets) * units, block_rows=block_rows), matrix)


@given(
    SEEDS, st.lists(NOTATIONS, min_size=2, max_size=5), BLOCK_ROWS, st.sampled_from(["", "text"])
)
def test_number_notation(seed, notations, block_rows, declared):
    matrix = (make_matrix(30, len(notations), seed) + 1000).round(2)
    rows = [[spell(v) for spell, v in zip(notations, row, strict=True)] for row in matrix.tolist()]
    assert_analyses(compute_summary(rows, block_rows=block_rows, declared=declared), matrix)


@given(
    st.lists(st.lists(CELLS, min_size=3, max_size=3), min_size=1, max_size=4),
    SEEDS,
    BLOCK_ROWS,
    st.sampled_from(["", "text", "real"]),
)
def test_cells_are_parsed_alike_at_any_position(unusual, seed, block_rows, declared):
    plain_rows = (make_matrix(60, 3, seed) * [1, 100, 1]).round(2).tolist()
    plain_rows = [[a, round(b), str(c)] for a, b, c in plain_rows]
    first = compute_summary(unusual + plain_rows, declared=declared, status=400)
    last = compute_summary(
        plain_rows + unusual, block_rows=block_rows, declared=declared, status=400
    )
    assert first.get("code") == last.get("code")
    if first["ok"]:
        assert (get_excluded_columns(first), get_dropped_counts(first)) == (
            get_excluded_columns(last),
            get_dropped_counts(last),
        )
        means = [[variable["mean"] for variable in each["variables"]] for each in (first, last)]
        assert means[0] == pytest.approx(means[1], rel=1e-12)
