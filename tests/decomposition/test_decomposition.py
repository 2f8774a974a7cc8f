"""The mathematics on arrays, against a plain SVD, scipy and exact fractions."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from method_support import ReferencePca, assert_close, make_correlated_matrix
from scipy import optimize, stats
from scipy.cluster import hierarchy

from datasette_acp.decomposition import Model, Moments, distances, fit, retention
from datasette_acp.decomposition.clustering import build_ward_tree, find_nearest
from datasette_acp.decomposition.rotation import rotate_varimax
from datasette_acp.decomposition.supplementary import Categories, LevelSums

seeds = st.integers(0, 10_000)


def merge_block_moments(rows, size, weights=None):
    parts = [slice(start, start + size) for start in range(0, len(rows), size)]
    return Moments.merge_all(
        Moments.of(rows[part], None if weights is None else weights[part]) for part in parts
    )


def fit_spectrum(eigenvalues, rows=200):
    """Unscaled data whose eigenvalues are exactly these."""
    return fit(
        ReferencePca(noise := make_correlated_matrix(rows, len(eigenvalues))).scores
        / np.sqrt(ReferencePca(noise).eigenvalues / eigenvalues),
        scale=False,
    )


@given(
    seeds,
    st.sampled_from([(60, 4), (9, 8), (8, 8), (7, 8), (5, 30), (3, 3)]),
    st.sampled_from([1, 2, 7, 100]),
    st.booleans(),
    st.sampled_from([0, 1]),
    st.booleans(),
)
def test_blocks_of_any_size_match_one_svd(seed, shape, size, scale, ddof, weighted):
    random = np.random.default_rng(seed)
    rows = random.standard_normal(shape) * random.uniform(0.5, 4, shape[1]) + 10
    weights = random.uniform(0.5, 3, shape[0]) if weighted else None
    model = Model.from_moments(merge_block_moments(rows, size, weights), scale, ddof)
    expected = ReferencePca(rows, scale, ddof, weights)
    assert_close(model.eigenvalues, expected.eigenvalues)
    assert_close(model.eigenvectors, expected.vectors, 1e-7)
    assert_close(scores := model.transform(rows), expected.scores, 1e-7)
    assert_close(
        model.variable_cor, [expected.compute_correlations(column) for column in rows.T], 1e-7
    )
    assert_close(model.variable_contrib.sum(axis=0), np.full(model.rank, 100))
    assert_close(model.row_contrib(scores, weights).sum(axis=0), np.full(model.rank, 100), 1e-7)
    cos2 = model.row_cos2(scores, (expected.standardised**2).sum(axis=1))
    assert_close(cos2.sum(axis=1), np.ones(len(rows)))


@given(seeds)
def test_row_order_and_units_change_nothing(seed):
    random, rows = np.random.default_rng(seed), make_correlated_matrix(30, 2 + seed % 4, seed)
    transformed = random.permutation(rows) * 10.0 ** random.integers(-9, 9, rows.shape[1])
    assert_close(fit(transformed).eigenvectors, fit(rows).eigenvectors, 1e-7)


@pytest.mark.parametrize("size", [1, 7, 500])
def test_values_near_1e8_lose_no_digits(size):
    rows = make_correlated_matrix(200, 3) / 100 + 1e8
    exact = np.array([[Fraction(cell) for cell in row] for row in rows])
    centred = exact - exact.sum(axis=0) / len(rows)
    expected = (centred.T @ centred / len(rows)).astype(float)
    np.testing.assert_allclose(merge_block_moments(rows, size).covariance(), expected, rtol=1e-12)


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("count", [20, 200_000])
def test_collinear_columns_add_no_axis(scale, count):
    free = make_correlated_matrix(count, 3) + 1000
    rows = np.column_stack([free, free[:, 0] - 2 * free[:, 1], free[:, 2]])
    model = Model.from_moments(merge_block_moments(rows, 4096), scale)
    assert_close(model.eigenvalues, ReferencePca(rows, scale).eigenvalues[:3])
    assert model.cumulative_percent[-1] == pytest.approx(100)


@given(seeds, st.booleans())
def test_a_small_axis_is_accurate_with_uneven_units(seed, collinear):
    large, small = np.random.default_rng(seed).standard_normal((2, 50)) * [[1e9], [1e-3]]
    model = fit(np.column_stack([small, large, *[3 * large] * collinear]), scale=False)
    residual_variance = small.var() * (1 - np.corrcoef(large, small)[0, 1] ** 2)
    assert model.eigenvalues == pytest.approx(
        [large.var() * (1 + 9 * collinear), residual_variance], 1e-6
    )
    assert model.variable_cos2.sum(axis=1) == pytest.approx(1, rel=1e-6)


def test_a_wide_table_never_builds_the_square_matrix():
    model = fit(np.random.default_rng(0).standard_normal((6, 4000)))
    assert (model.rank, model.moments.second_moments.shape) == (5, (6, 4000))


@pytest.mark.parametrize("slope", [1, -1])
def test_a_tied_sign_makes_the_first_entry_positive(slope):
    vectors = fit([[1, slope], [2, 3 * slope], [4, 4 * slope]]).eigenvectors
    assert_close(vectors * np.sqrt(2), [[1, 1], [slope, -slope]])


@pytest.mark.parametrize("shift", [0, 1000, 1e8])
def test_the_centre_has_no_cos2(shift):
    rows = np.array([[0.1, 0.9], [0.3, 0.5], [0.2, 0.7], [0.1, 0.6], [0.3, 0.8]]) + shift
    model = fit(rows)
    cos2 = model.row_cos2(model.transform(rows), (model.standardise(rows) ** 2).sum(axis=1))
    assert np.isnan(cos2).all(axis=1).tolist() == [False, False, True, False, False]


@pytest.mark.parametrize(
    "rows, options",
    [
        ([1, 2, 3], {}),
        ([[1, 2]], {}),
        ([[0.1, 1], [0.1, 2], [0.1, 4]], {}),
        ([[0.1 + 0.2, 1], [0.3, 2], [0.3, 4]], {}),
        ([[1, np.nan], [2, 1], [3, 5]], {}),
        ([[1, np.inf], [2, 1], [3, 5]], {}),
        ([[1, 2], [2, 1], [3, 5]], {"weights": [1, -1, 1]}),
        ([[1, 2], [2, 1], [3, 5]], {"weights": [1, 1]}),
        ([[1, 2], [2, 1], [3, 5]], {"ddof": 3}),
    ],
)
def test_fit_refuses(rows, options):
    with pytest.raises(ValueError):
        fit(rows, **options)


def test_integer_weights_act_as_repeated_rows():
    rows, counts = make_correlated_matrix(20, 4), np.arange(20) % 3 + 1
    weighted, repeated = fit(rows, weights=counts), fit(np.repeat(rows, counts, axis=0))
    assert_close(weighted.variable_coord, repeated.variable_coord)


def test_many_levels_match_masked_means():
    rows, codes = make_correlated_matrix(5000, 3), np.arange(5000) % 200
    model, sums = fit(rows), LevelSums(200, 3)
    sums.add_rows(codes, model.standardise(rows))
    expected = [ReferencePca(rows).scores[codes == code].mean(axis=0) for code in range(200)]
    assert_close(Categories.project_levels(model, sums).coord, expected)


def test_retention_rules_on_a_known_spectrum():
    # The mean is 2, and the broken stick's pieces are 45.7%, 25.7%, 15.7%, 9% and 4%.
    model = fit_spectrum([5, 2.1, 2.05, 0.6, 0.25])
    assert retention.count_to_target(model) == retention.count_by_kaiser(model) == 3
    assert retention.count_by_broken_stick(model) == 1
    assert retention.find_close_pairs(model, 5) == [1]
    assert retention.count_to_target(fit_spectrum([5, 3, 1.5, 0.5])) == 2  # exactly 80%


@pytest.mark.parametrize("rows, columns", [(41, 10), (8, 20), (300, 60), (30, 80)])
def test_parallel_analysis_matches_simulated_tables(rows, columns):
    tables = np.random.default_rng(1).standard_normal((200, rows, columns))
    simulated = [np.linalg.eigvalsh(np.corrcoef(table.T))[::-1] for table in tables]
    expected = np.percentile(simulated, 95, axis=0)[:5]
    assert retention.estimate_noise_eigenvalues(rows, columns)[:5] == pytest.approx(
        expected, rel=0.04
    )


@pytest.mark.parametrize("scale", [True, False])
def test_parallel_analysis_finds_the_latent_factors(scale):
    random = np.random.default_rng(0)
    rows = np.repeat(random.standard_normal((500, 3)), 4, axis=1) + random.normal(size=(500, 12))
    assert retention.count_by_parallel_analysis(fit(rows * np.arange(1, 13) ** 3, scale=scale)) == 3


@given(seeds, st.booleans())
def test_ward_matches_scipy(seed, weighted):
    points = make_correlated_matrix(25, 3, seed)
    counts = np.random.default_rng(seed).integers(1, 4 if weighted else 2, 25)
    tree = build_ward_tree(points, counts.astype(float))
    # scipy takes no weights, but a repeated point is a weighted one.
    linkage = hierarchy.linkage(np.repeat(points, counts, axis=0), "ward")
    assert_close(tree.heights, linkage[-24:, 2] ** 2 / 2)
    for k in (2, 5, 11):
        expected_labels = hierarchy.fcluster(linkage, k, "maxclust")
        assert (
            len(set(zip(np.repeat(tree.assign_clusters(k), counts), expected_labels, strict=True)))
            == k
        )


def test_ward_terminates_on_a_grid_full_of_ties():
    points = np.array([(x, y) for x in range(6) for y in range(6)] * 2, dtype=float)
    tree = build_ward_tree(points, np.ones(72))
    assert tree.distinct_leaves == 36
    assert tree.heights.sum() == pytest.approx(points.var(axis=0).sum() * 72)
    assert [len(set(tree.assign_clusters(k))) for k in range(1, 37)] == list(range(1, 37))


def test_nearest_matches_brute_force():
    points, centres = make_correlated_matrix(5000, 3), make_correlated_matrix(7, 3, seed=1)
    expected = np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1)
    assert (find_nearest(points, centres) == expected).all()


@given(seeds, st.sampled_from([2, 6]))
def test_varimax_reaches_the_best_angle(seed, columns):
    rows = make_correlated_matrix(40, columns, seed)
    model = fit(rows)
    coord, rotation = model.variable_coord[:, :2], rotate_varimax(model, 2)

    def compute_criterion(loadings):
        return (loadings**2 / (coord**2).sum(axis=1, keepdims=True)).var(axis=0).sum()

    def compute_loss(angle):
        cos, sin = np.cos(angle[0]), np.sin(angle[0])
        return -compute_criterion(coord @ [[cos, -sin], [sin, cos]])

    best = optimize.brute(compute_loss, [(0, np.pi / 2)], Ns=30)
    assert compute_criterion(rotation.loadings) >= -compute_loss(best) - 1e-12
    scores = model.transform(rows, 2) @ rotation.from_scores
    assert_close(np.cov(scores.T, ddof=0), np.eye(2))
    assert_close(np.corrcoef(rows.T, scores.T)[:columns, columns:], rotation.loadings)


@pytest.mark.parametrize("ddof", [0, 1])
def test_one_normal_row_in_a_hundred_exceeds_each_limit(ddof):
    random, exceeded = np.random.default_rng(0), []
    for _table in range(150):
        rows = random.standard_normal((200, 6)) * [30, 15, 1.2, 1.1, 1, 0.9]
        model = fit(rows, scale=False, ddof=ddof)
        standardised, scores = model.standardise(rows), model.transform(rows, 2)
        actual = (
            distances.compute_t2(model, scores),
            distances.compute_residual_distance(model, standardised, scores),
        )
        exceeded.append((np.column_stack(actual) > distances.compute_limits(model, 2)).mean(axis=0))
    assert np.mean(exceeded, axis=0) == pytest.approx([0.01, 0.01], abs=0.002)
    beta = stats.beta.ppf(0.99, 1, 197 / 2)
    assert distances.compute_limits(model, 2)[0] == pytest.approx(
        beta * (199**2 / 200 if ddof else 199)
    )
