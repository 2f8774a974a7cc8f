"""The truncated solver and float32 moments, against one float64 SVD."""

import tracemalloc
from contextlib import contextmanager
from importlib import import_module

import numpy as np
import pytest
from method_support import ReferencePca, assert_close

from datasette_acp.decomposition import Model, Moments, distances, fit, retention, truncated
from datasette_acp.decomposition.truncated import fit_truncated

ROW_COUNT, COLUMN_COUNT = 600, 280


def generate_rows(decay, dtype=np.float32):
    """The standard deviation along axis k is k ** -decay."""
    generator = np.random.default_rng(0)
    axes = np.linalg.qr(generator.standard_normal((COLUMN_COUNT, COLUMN_COUNT))).Q
    scores = generator.standard_normal((ROW_COUNT, COLUMN_COUNT))
    return (scores * np.arange(1, COLUMN_COUNT + 1) ** -decay @ axes + 300).astype(dtype)


def fit_blocks(rows, count=5, scale=False, ddof=0, weights=None, diagonal=True, block_count=2):
    def read_blocks():
        for part in np.array_split(np.arange(len(rows)), block_count):
            yield rows[part], None if weights is None else weights[part]

    moments = Moments.merge_all(Moments.of(*block, diagonal=diagonal) for block in read_blocks())
    return fit_truncated(moments, read_blocks, count, scale, ddof)


@pytest.mark.parametrize("decay", [0.0, 0.7])
@pytest.mark.parametrize(
    "dtype, options",
    [
        (np.float32, {}),
        (np.float32, {"scale": True, "ddof": 1}),
        (np.float32, {"weights": np.arange(ROW_COUNT) % 3 + 1.0}),
        (np.float32, {"diagonal": False}),
        (np.float32, {"count": 30}),
        (np.float64, {"scale": True}),
    ],
)
def test_leading_axes_match_one_svd(decay, dtype, options):
    rows = generate_rows(decay, dtype)
    model = fit_blocks(rows, **options)
    expected = ReferencePca(rows.astype(float), model.scale, model.ddof, options.get("weights"))
    count = options.get("count", 5)
    assert (model.component_count, model.rank, model.is_truncated) == (count, COLUMN_COUNT, True)
    assert model.eigenvalues == pytest.approx(expected.eigenvalues[:count], rel=1e-6)
    assert_close(model.eigenvectors, expected.vectors[:, :count], 1e-6)
    percent = 100 * expected.eigenvalues / expected.eigenvalues.sum()
    assert model.percent == pytest.approx(percent[:count], rel=1e-6)


@contextmanager
def assert_no_square_matrix(column_count):
    """Peak memory must stay below that of one float64 matrix of columns × columns."""
    import_module("scipy.sparse.linalg")  # or its lazy import would count
    tracemalloc.start()
    try:
        yield
        assert 0 < tracemalloc.get_traced_memory()[1] < 8 * column_count**2
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("count", [5, 30, None])
@pytest.mark.parametrize("diagonal", [True, False])
def test_fewer_rows_than_columns_need_no_cross_products(count, diagonal):
    rows = (np.random.default_rng(0).standard_normal((120, 2000)) + 300).astype(np.float32)
    with assert_no_square_matrix(2000):
        model = fit_blocks(rows, count, diagonal=diagonal)
    expected = ReferencePca(rows.astype(float), False)
    assert_close(model.eigenvalues, expected.eigenvalues[:count], 1e-6)
    assert_close(model.eigenvectors, expected.vectors[:, :count], 1e-6)


def test_the_residual_limit_needs_no_spectrum():
    model = fit_blocks(rows := generate_rows(0.7), scale=True)
    concentration = truncated.compute_residual_concentration(model, 3, [(rows, None)])
    expected = distances.compute_limits(fit(rows), 3)
    assert_close(distances.compute_limits(model, 3, concentration), expected, 1e-6)


def test_separated_axes_need_no_cross_products():
    deviations = np.arange(1, 1201) ** -0.7
    rows = (np.random.default_rng(0).standard_normal((1300, 1200)) * deviations).astype(np.float32)
    with assert_no_square_matrix(1200):
        model = fit_blocks(rows, block_count=20)
    assert (model.component_count, model.moments.is_diagonal) == (5, True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_rank_below_the_requested_count_is_found(dtype):
    generator = np.random.default_rng(0)
    rows = generator.integers(-9, 9, (ROW_COUNT, 3)) @ generator.integers(1, 9, (3, COLUMN_COUNT))
    for model in fit_blocks(rows.astype(dtype)), Model.from_moments(Moments.of(rows.astype(dtype))):
        assert (model.rank, model.is_truncated) == (3, False)
        assert model.percent.sum() == pytest.approx(100)


@pytest.mark.parametrize("factor", [1e-33, 1e30])
@pytest.mark.parametrize("diagonal", [True, False])
def test_squares_outside_the_float32_range(factor, diagonal):
    rows = generate_rows(0.7) - 300
    expected = ReferencePca(rows.astype(float)).eigenvalues[:5]
    rows[:, ::2] *= factor
    assert fit_blocks(rows, scale=True, diagonal=diagonal).eigenvalues == pytest.approx(expected)


def test_float32_moments_find_a_constant_column():
    rows = generate_rows(0.7)
    rows[:, 7] = 0.1
    moments = Moments.of(rows[:300]) + Moments.of(rows[300:])
    assert np.flatnonzero(moments.find_constant_columns()).tolist() == [7]
    assert_close(moments.covariance(), np.cov(rows.T.astype(float), ddof=0), 1e-7)


def test_diagonal_moments_merge_and_select():
    rows = generate_rows(0.7, float)
    moments = (Moments.of(rows[:9], diagonal=True) + Moments.of(rows[9:])).select([4, 2])
    assert_close(moments.variance(), rows[:, [4, 2]].var(axis=0))
    with pytest.raises(ValueError, match="diagonal"):
        moments.covariance()


def test_a_retention_rule_is_undecided_past_the_computed_axes():
    rows = generate_rows(0.7)
    model, complete = fit_blocks(rows, 20), Model.from_moments(Moments.of(rows), scale=False)
    assert retention.count_by_broken_stick(model) == retention.count_by_broken_stick(complete)
    assert retention.count_by_kaiser(complete) > 20
    assert retention.count_by_kaiser(model) is retention.count_by_parallel_analysis(model) is None
