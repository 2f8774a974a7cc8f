"""Promax and Cronbach's alpha, against R and against their definitions on rows."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from method_support import assert_close, make_correlated_matrix

from datasette_acp.decomposition import fit
from datasette_acp.decomposition.reliability import compute_reliability
from datasette_acp.decomposition.rotation import RotatedModel, rotate_promax

REFERENCE_PATH = Path(__file__).parents[1] / "reference" / "mixed" / "bfi_promax.json"
EXPECTED = json.loads(REFERENCE_PATH.read_text())
ANSWERS = np.genfromtxt(REFERENCE_PATH.with_suffix(".csv"), delimiter=",", skip_header=1)
ANSWERS = ANSWERS[~np.isnan(ANSWERS).any(axis=1)]


def test_promax_matches_r():
    rotation = rotate_promax(fit(ANSWERS), 5)
    expected = np.array(list(EXPECTED["promax"]["loadings"].values()))
    alignment = np.round(np.linalg.lstsq(rotation.loadings, expected)[0])
    assert_close(alignment @ alignment.T, np.eye(5))  # a permutation with signs
    assert_close(rotation.loadings @ alignment, expected, 1e-4)
    correlation = alignment.T @ rotation.correlation @ alignment
    assert_close(correlation, EXPECTED["promax"]["correlation"], 1e-4)


@given(st.integers(0, 10_000), st.integers(1, 4))
def test_promax_describes_its_scores(seed, components):
    model = fit(rows := make_correlated_matrix(60, 6, seed))
    rotation = rotate_promax(model, components)
    scores = model.transform(rows, components) @ rotation.from_scores
    assert_close(scores.T @ scores / 60, rotation.correlation, 1e-7)
    assert_close(rotation.correlation.diagonal(), np.ones(components), 1e-7)
    assert_close(np.corrcoef(rows.T, scores.T)[:6, 6:], rotation.structure, 1e-7)
    assert_close(np.linalg.lstsq(scores, model.standardise(rows))[0].T, rotation.loadings, 1e-7)
    assert rotation.variance.sum() == pytest.approx(model.eigenvalues[:components].sum())
    assert (np.diff(rotation.variance) <= 1e-9).all()


def test_a_rotated_model_describes_an_oblique_plane():
    model = fit(ANSWERS, scale=False)
    rotated = RotatedModel.from_rotation(model, rotate_promax(model, 5))
    scores, centred = rotated.transform(ANSWERS), model.standardise(ANSWERS)
    assert_close(rotated.variable_cor, np.corrcoef(ANSWERS.T, scores.T)[:25, 25:])
    r2 = 1 - np.linalg.lstsq(scores[:, [0, 2]], centred)[1] / (centred**2).sum(axis=0)
    assert_close(rotated.compute_variable_quality(rotated.variable_cor, [0, 2]), r2)
    residuals = np.linalg.lstsq(rotated.eigenvectors[:, [0, 2]], centred.T)[1]
    cos2 = 1 - residuals / (centred**2).sum(axis=1)
    assert_close(rotated.compute_row_quality(centred, [0, 2]), cos2)


def test_alpha_matches_r():
    reliability = compute_reliability(np.corrcoef(ANSWERS[:, :5].T))
    assert_close(reliability.alpha, EXPECTED["alpha"]["standardised"])
    assert reliability.is_reversed.tolist() == [True, False, False, False, False]


def test_alpha_if_dropped_matches_the_variance_of_the_sum():
    items = ANSWERS[:, :5] / ANSWERS[:, :5].std(axis=0) * [-1, 1, 1, 1, 1]
    expected = [4 / 3 * (1 - 4 / np.delete(items, item, 1).sum(axis=1).var()) for item in range(5)]
    assert_close(compute_reliability(np.corrcoef(ANSWERS[:, :5].T)).alpha_if_dropped, expected)


def test_alpha_needs_two_items():
    assert np.isnan(compute_reliability(np.eye(1)).alpha)
    pair = compute_reliability(np.array([[1, -0.5], [-0.5, 1]]))
    assert pair.alpha == pytest.approx(2 / 3)  # Spearman–Brown
    assert np.isnan(pair.alpha_if_dropped).all()
