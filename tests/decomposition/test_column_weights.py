"""Column weights, against FactoMineR's FAMD and MCA and against rescaled columns."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from method_support import ReferencePca, assert_close, make_correlated_matrix

from datasette_acp.decomposition import Model, Moments, Projection, fit

REFERENCE_DIRECTORY = Path(__file__).parents[1] / "reference" / "mixed"


@pytest.mark.parametrize("case", ["geomorphology_famd", "tea_mca"])
def test_weighted_indicators_match_factominer(case):
    expected = json.loads((REFERENCE_DIRECTORY / f"{case}.json").read_text())
    records = list(csv.DictReader((REFERENCE_DIRECTORY / f"{case}.csv").read_text().splitlines()))
    columns = [[float(record[name]) for record in records] for name in expected["columns"]]
    weights = [1.0] * len(columns)
    divisor = len(expected["categorical"]) if expected["method"] == "mca" else 1
    for name in expected["categorical"]:
        values = np.array([record[name] for record in records])
        for level in np.unique(values):
            columns.append(values == level)
            weights.append((1 - columns[-1].mean()) / divisor)
    rows = np.column_stack(columns).astype(float)
    model = Model.from_moments(Moments.of(rows), column_weights=weights)
    assert_close(model.eigenvalues, expected["eigenvalues"])
    scores = model.transform(rows[:40], 5)
    assert_close(scores * np.sign((scores * expected["scores"]).sum(axis=0)), expected["scores"])


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("row_count", [3, 50])
@pytest.mark.parametrize("largest_weight", [4, 1e6])
def test_a_weight_multiplies_the_scaled_variance(scale, row_count, largest_weight):
    rows, weights = make_correlated_matrix(row_count, 4), np.array([0.5, 1, 2, largest_weight])
    model = Model.from_moments(Moments.of(rows), scale, column_weights=weights)
    expected = ReferencePca(
        rows / (rows.std(axis=0) if scale else 1) * np.sqrt(weights), scale=False
    )
    assert_close(model.eigenvalues, expected.eigenvalues)
    assert_close(model.transform(rows), expected.scores, 1e-7)
    assert model.total_variance == pytest.approx(model.trace)


@pytest.mark.parametrize("weights", [[1, 1], [1, 0, 1], [1, np.inf, 1], [1, np.nan, 1]])
def test_invalid_column_weights_are_refused(weights):
    with pytest.raises(ValueError, match="column_weights"):
        Model.from_moments(Moments.of(make_correlated_matrix(9, 3)), column_weights=weights)


def test_a_projection_transforms_rows_without_moments():
    model = fit(rows := make_correlated_matrix(20, 3))
    projection = Projection(model.mean, model.unit, model.eigenvalues, model.eigenvectors)
    assert_close(projection.flipped([1]).transform(rows), ReferencePca(rows).scores * [1, -1, 1])
