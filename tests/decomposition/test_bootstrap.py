"""The bootstrap, against refitting resampled rows and against known populations."""

import numpy as np
import pytest
from method_support import ReferencePca, assert_close, make_correlated_matrix
from scipy import stats

from datasette_acp.decomposition import Model, Moments, bootstrap, fit
from datasette_acp.decomposition.bootstrap import GroupSums, run_bootstrap

LOADINGS = np.array([[0.9, 0.8, 0.7, 0.6, 0.3, 0.2], [-0.2, -0.3, -0.1, 0.3, 0.7, 0.6]])
POPULATION = LOADINGS.T @ LOADINGS + np.diag(1 - (LOADINGS**2).sum(axis=0))


def sum_groups(model, rows, units=None, weights=None):
    units = np.arange(len(rows)) if units is None else units
    sums = GroupSums(model, units.max() + 1)
    sums.add_rows(units, model.standardise(rows), weights)
    return sums


def iter_resampled_indexes(row_count):
    shares = np.full(row_count, 1 / row_count)
    for counts in np.random.default_rng(0).multinomial(row_count, shares, 500):
        yield np.repeat(np.arange(row_count), counts)


def compute_interval(replicates, method="linear"):
    return np.moveaxis(np.percentile(replicates, [2.5, 97.5], axis=0, method=method), 0, -1)


@pytest.mark.parametrize("scale, ddof, weighted", [(True, 1, False), (False, 0, True)])
def test_replicates_match_refitted_rows(scale, ddof, weighted):
    rows = np.random.default_rng(1).multivariate_normal(np.zeros(6), POPULATION * 9, 150)
    rows[1] = rows[0]
    weights = np.arange(150) % 3 + 1.0 if weighted else np.ones(150)
    model = fit(rows, scale=scale, ddof=ddof, weights=weights).flipped([0])
    actual = run_bootstrap(sum_groups(model, rows, weights=weights), 1)
    percent, cor, ranks = [], [], []
    for index in iter_resampled_indexes(150):
        refit = ReferencePca(rows[index], scale, ddof, weights[index])
        axis = np.abs(cosines := model.eigenvectors[:, 0] @ refit.vectors).argmax()
        sign = np.sign(cosines[axis])
        percent.append(100 * refit.eigenvalues[axis] / refit.eigenvalues.sum())
        coord = sign * refit.vectors[:, axis] * np.sqrt(refit.eigenvalues[axis])
        cor.append(coord if scale else coord / refit.sd)
        scores = sign * (refit.standardise(rows) * refit.vectors[:, axis]).sum(axis=1)
        ranks.append(stats.rankdata(-scores, "min"))
    assert_close(actual.percent_interval[0], compute_interval(percent))
    assert_close(actual.cor_interval[:, 0], compute_interval(cor), 1e-6)
    rank_interval = actual.compute_rank_interval(model.standardise(rows), 0)
    assert_close(rank_interval, compute_interval(ranks, "nearest"))


def test_indicator_weights_are_refitted():
    indicators = np.hstack(
        [np.eye(3)[np.digitize(c, [-0.5, 0.5])] for c in make_correlated_matrix(90, 3).T]
    )
    indicators = indicators[:, indicators.sum(axis=0) > 0]
    model = Model.from_moments(Moments.of(indicators), column_weights=1 - indicators.mean(axis=0))
    sums = sum_groups(model, indicators)
    actual = run_bootstrap(sums, 1, np.ones(indicators.shape[1], dtype=bool))
    percent = []
    for index in iter_resampled_indexes(90):
        shares = indicators[index].mean(axis=0)
        refit = ReferencePca(indicators[index] / np.sqrt(np.maximum(shares, 1e-9)), scale=False)
        axis = np.abs(model.eigenvectors[:, 0] @ refit.vectors).argmax()
        percent.append(100 * refit.eigenvalues[axis] / refit.eigenvalues.sum())
    assert_close(actual.percent_interval[0], compute_interval(percent))


@pytest.mark.parametrize("unit_count, period_count", [(150, 1), (1500, 1), (120, 6)])
def test_intervals_have_95_percent_coverage(unit_count, period_count):
    """For single rows, random groups of rows, and entities whose rows are correlated."""
    values, vectors = np.linalg.eigh(POPULATION)
    true_percent, true_cor = 100 * values[::-1] / 6, (vectors * np.sqrt(values))[:, :-3:-1]
    generator, units = np.random.default_rng(0), np.repeat(np.arange(unit_count), period_count)
    percent_covered, cor_covered = [], []
    for _sample in range(200):
        rows = generator.multivariate_normal(np.zeros(6), 0.9 * POPULATION, unit_count)[units]
        rows += generator.multivariate_normal(np.zeros(6), 0.1 * POPULATION, len(units))
        model = fit(rows)
        result = run_bootstrap(sum_groups(model, rows, units), 2)
        low, high = result.percent_interval.T
        percent_covered.append((low <= true_percent) & (true_percent <= high))
        aligned = true_cor * np.sign((true_cor * model.eigenvectors[:, :2]).sum(axis=0))
        low, high = np.moveaxis(result.cor_interval, -1, 0)
        cor_covered.append((low <= aligned) & (aligned <= high))
    # Over 200 samples, the standard error for one interval is 0.015.
    assert np.mean(percent_covered) == pytest.approx(0.95, abs=0.035)
    assert np.mean(cor_covered) == pytest.approx(0.95, abs=0.025)


def test_groups_do_not_depend_on_blocks():
    model = fit(rows := make_correlated_matrix(2000, 3))
    sums = GroupSums(model, 2000)
    for units in np.array_split(np.arange(2000), 7):
        sums.add_rows(units, model.standardise(rows[units]))
    assert len(sums.weights) == bootstrap.MAX_GROUPS
    assert_close(sums.products, sum_groups(model, rows).products)


@pytest.mark.parametrize("scale", [True, False])
def test_the_subspace_approximates_the_exact_intervals(monkeypatch, scale):
    generator = np.random.default_rng(0)
    factors = generator.standard_normal((300, 2)) * [2, 1] @ generator.standard_normal((2, 30))
    model = fit(rows := factors + generator.standard_normal((300, 30)), scale=scale)
    exact = run_bootstrap(sum_groups(model, rows), 2)
    monkeypatch.setattr(bootstrap, "MAX_EXACT_COLUMNS", 10)
    monkeypatch.setattr(bootstrap, "MAX_SUBSPACE_AXES", 5)
    approximate = run_bootstrap(sum_groups(model, rows), 2)
    assert_close(approximate.percent_interval[:2], exact.percent_interval[:2], 0.01)
    assert_close(approximate.cor_interval, exact.cor_interval, 0.02)


@pytest.mark.parametrize("column_count", [3, 30, 120])
def test_a_column_that_is_constant_in_some_replicates(column_count):
    rows = np.random.default_rng(0).standard_normal((12, column_count))
    rows[:, 0] = np.arange(12) == 0
    result = run_bootstrap(sum_groups(fit(rows), rows), 2)
    assert np.isfinite(result.cor_interval).all() and np.isfinite(result.percent_interval).all()
