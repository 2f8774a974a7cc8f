"""Codes, survey columns, binary items and mixed embeddings; and clean tables stay as they are."""

import numpy as np
import pytest
from file_analysis import analyse_file
from reading_support import (
    NAMES,
    Table,
    append_columns,
    assert_analyses,
    get_dropped_counts,
    get_excluded_columns,
    get_variable_names,
    make_matrix,
)
from support import add_table


def make_integers(low, high, shape=40, seed=1):
    return np.random.default_rng(seed).integers(low, high + 1, shape)


async def test_codes(tmp_path):
    codes = ["REG", "Subject", "plot", "Bib", "site_no", "Trial Nr", "Département"]
    codes += ["Order #", "Invoice No.", "N° parcelle"]
    measurements = ["plot_area", "sites_visited", "subjects", "trial", "num_patients", "# orders"]
    matrix = make_integers(1, 60, (40, len(codes + measurements)))
    table = Table(tmp_path, codes + measurements, matrix)
    summary = await table.get_summary()
    assert get_excluded_columns(summary) == dict.fromkeys(codes, "code")
    assert_analyses(await table.get_summary("_disable=codes"), matrix)


@pytest.mark.parametrize(
    "others, is_survey",
    [
        (["Q1", "Q2", "Q3"], True),
        (["ResponseId", "b", "c"], True),
        (["cost", "staff", "risk"], False),
    ],
)
async def test_survey_metadata(tmp_path, others, is_survey):
    metadata = ["Progress", "Duration (in seconds)", "Status"]
    matrix = np.hstack([make_integers(2, 100, (40, 3)), make_integers(1, 5, (40, 3), seed=2)])
    summary = await Table(tmp_path, metadata + others, matrix).get_summary()
    reasons = get_excluded_columns(summary)
    assert [reasons.get(name) for name in metadata] == [
        "survey_metadata" if is_survey else None
    ] * 3


@pytest.mark.parametrize("name", ["weight", "WGT", "pspwght", "poids", "final_weight"])
async def test_a_sampling_weight_is_offered(tmp_path, name):
    matrix, weights = make_matrix(200), np.random.default_rng(2).lognormal(-0.08, 0.4, 200)
    summary = await Table(tmp_path, [*NAMES, name], append_columns(matrix, weights)).get_summary()
    assert_analyses(summary, matrix)
    assert summary["adjustments"][0]["remedies"][0]["set"] == {"_weight": name}


@pytest.mark.parametrize("mean", [1, 70])
async def test_a_body_weight_stays(tmp_path, mean):
    matrix = make_matrix()
    rows = append_columns(matrix, (matrix.mean(axis=1) / 50) ** 3 * mean)
    assert_analyses(await Table(tmp_path, [*NAMES, "weight"], rows).get_summary(), rows)


@pytest.mark.parametrize(
    "item_count, measurement_count, expected", [(5, 3, 8), (4, 3, 3), (5, 5, 5)]
)
async def test_binary_items(tmp_path, item_count, measurement_count, expected):
    matrix = np.hstack([make_matrix(40, measurement_count), make_integers(0, 1, (40, item_count))])
    table = Table(tmp_path, [f"x{index}" for index in range(matrix.shape[1])], matrix)
    assert_analyses(await table.get_summary(), matrix[:, :expected])
    assert_analyses(await table.get_summary("_disable=all"), matrix[:, :measurement_count])


async def test_mixed_embeddings_and_zero_vectors(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(50, 8)).astype("<f4")
    vectors[20:] += 5
    vectors[[25, 49]] = [[0.0], [-0.0]]
    rows = [[1 + (index >= 20), vector.tobytes()] for index, vector in enumerate(vectors)]
    table = Table(tmp_path, ["collection_id", "embedding"], rows, "(collection_id int, embedding)")
    summary = await table.get_summary()
    assert get_dropped_counts(summary) == {"other_collection": 20, "no_values": 2}
    means = [variable["mean"] for variable in summary["variables"]]
    np.testing.assert_allclose(means, np.delete(vectors[20:], [5, 29], axis=0).mean(axis=0), 1e-5)
    assert summary["adjustments"][0]["remedies"][0]["set"] == {"collection_id__exact": "1"}
    other = await table.get_summary("collection_id__exact=1")
    assert (other["rows"]["used"], other["adjustments"]) == (20, [])
    assert (await table.get_summary("_disable=all"))["rows"]["used"] == 50


DISTRIBUTIONS = [
    lambda random, size: random.normal(0, 50, size).round(1),
    lambda random, size: random.lognormal(3, 1.5, size).round(),
    lambda random, size: random.pareto(1.2, size).round(2),
    lambda random, size: random.exponential(20, size).round() * (random.random(size) < 0.3),
    lambda random, size: np.minimum(random.normal(90, 10, size).round(), 99),
    lambda random, size: np.minimum(random.normal(90, 10, size).round(), 100),
    lambda random, size: (random.normal(0, 2, size) + random.choice([10, 90], size)).round(),
    lambda random, size: random.integers(1, 6, size),
    lambda random, size: random.integers(0, 10, size),
    lambda random, size: random.integers(-1, 2, size),
    lambda random, size: random.integers(-3, 4, size),
    lambda random, size: random.poisson(2, size),
]
LABELS = ["Max", "Min", "Total Wine", "All Stars", "Average", "Jordan", "Chad", "World Cup", "SD"]


@pytest.mark.parametrize("seed", range(40))
def test_a_clean_table_draws_no_adjustment(tmp_path, seed):
    random = np.random.default_rng(seed)
    row_count = int(random.choice([25, 60, 300]))
    draws = random.choice(len(DISTRIBUTIONS), random.integers(3, 8))
    matrix = np.column_stack([DISTRIBUTIONS[index](random, row_count) for index in draws]) * 1.0
    complete = matrix.copy()
    if seed % 2:
        matrix[random.random(matrix.shape) < 0.02] = np.nan
    labels = random.permutation([*LABELS, *(f"name {n}" for n in range(row_count - len(LABELS)))])
    groups = random.choice(["Average", "Good", "All", "Total"], row_count)
    names = [f"x{index}" for index in range(len(draws))]
    rows = append_columns(matrix, labels.tolist(), groups.tolist())
    summary = analyse_file(
        add_table(tmp_path / "data.db", "t", [*names, "name", "kind"], rows)
    ).summary
    assert (summary["adjustments"], get_variable_names(summary)) == ([], names)
    assert_analyses(summary, complete[~np.isnan(matrix).any(axis=1)])


async def test_an_error_offers_the_columns_that_a_rule_excluded(tmp_path):
    table = Table(tmp_path, ["a", "site"], make_integers(2, 60, (40, 2)))
    (remedy,) = (await table.get_error())["remedies"]
    assert (remedy["message"], remedy["add"]) == ("Analyse “site”", {"_disable": ["codes"]})
