"""Numbers that represent a missing value, and valid values that resemble them."""

import numpy as np
import pytest
from reading_support import NAMES, Table, append_columns, assert_analyses, make_matrix
from support import add_table

DISTRIBUTIONS = {
    "normal": lambda random, n: random.normal(3, 4, n).round(1),
    "integer_normal": lambda random, n: random.normal(5, 3, n).round(),
    "skewed": lambda random, n: random.lognormal(3, 1, n).round(),
    "counts": lambda random, n: random.poisson(3, n),
    "overdispersed": lambda random, n: random.negative_binomial(2, 0.5, n),
    "zero_inflated": lambda random, n: random.normal(300, 40, n).round() * (random.random(n) < 0.6),
    "capped_at_99": lambda random, n: random.normal(75, 15, n).round().clip(max=99),
    "capped_skewed": lambda random, n: random.lognormal(3.3, 0.8, n).round().clip(max=99),
    "capped_at_9": lambda random, n: random.poisson(6, n).clip(max=9),
    "floored": lambda random, n: random.normal(0, 0.7, n).round(2).clip(-1, 1),
    "bimodal": lambda random, n: (random.normal(10, 2, n) + 85 * (random.random(n) < 0.3)).round(),
    "signs": lambda random, n: random.choice([-1, 1], n),
    "three_points": lambda random, n: random.integers(-1, 2, n),
    "no_midpoint": lambda random, n: random.choice([-2, -1, 1, 2], n),
    "digits": lambda random, n: random.integers(0, 10, n),
    "odd_digits": lambda random, n: random.choice([1, 3, 5, 7, 9], n),
    "from_minus_one": lambda random, n: random.integers(-1, 7, n),
    "settings": lambda random, n: random.choice([-80, -20, 4, 25], n),
    "percentages": lambda random, n: random.integers(0, 100, n),
}


def list_adjustments(summary):
    return [(each["kind"], each["columns"], each["count"]) for each in summary["adjustments"]]


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
async def test_a_clean_table_has_no_adjustment(tmp_path, distribution):
    random, names = np.random.default_rng(0), list("abcdef")
    table = Table(tmp_path, NAMES, make_matrix())
    for row_count in (30, 100, 1000):
        matrix = np.column_stack([DISTRIBUTIONS[distribution](random, row_count) for _ in names])
        add_table(table.path, f"t{row_count}", names, matrix.tolist())
        summary = await table.get_summary(table=f"t{row_count}")
        assert summary["adjustments"] == []
        assert_analyses(summary, matrix)


async def test_frequent_values_after_a_skipped_integer_are_measurements(tmp_path):
    random = np.random.default_rng(0)
    days = random.choice([1, 2, 3, 4, 5, 7, 9], 120)
    matrix = np.column_stack([days, random.normal(50, 8, (120, 3)).round(2)])
    summary = await Table(tmp_path, list("abcd"), matrix).get_summary()
    assert summary["adjustments"] == []
    assert_analyses(summary, matrix)


@pytest.mark.parametrize(
    "generate, sentinels",
    [
        (lambda random, n: random.normal(50, 8, n).round(2), [-200]),
        (lambda random, n: random.normal(0, 8, n).round(1), [-999.9, 9999]),
        (lambda random, n: random.lognormal(8, 1, n).round(), [-1]),
        (lambda random, n: random.gamma(2, 3, n).round(2), [-1, -9]),
        (lambda random, n: random.integers(18, 65, n), [99]),
        (lambda random, n: random.integers(18, 95, n), [997, 998, 999]),
        (lambda random, n: random.integers(0, 11, n), [77, 88, 99]),
        (lambda random, n: random.integers(1, 6, n), [9]),
        (lambda random, n: random.integers(1, 8, n), [9]),
        (lambda random, n: random.integers(1, 6, n), [8, 9]),
        (lambda random, n: random.integers(1, 5, n), [-1]),
        (lambda random, n: random.integers(-2, 3, n), [-9, 99]),
    ],
)
@pytest.mark.parametrize("definition", [None, "(a text, b text, c text)"])
async def test_sentinels_are_missing_wherever_they_fall(tmp_path, generate, sentinels, definition):
    random = np.random.default_rng(1)
    matrix = np.column_stack([generate(random, 150) for _ in NAMES]).astype(float)
    rows = random.choice(150, 9 * len(sentinels), replace=False)
    matrix[rows, np.arange(len(rows)) % 3] = np.repeat(sentinels, 9)
    summary = await Table(tmp_path, NAMES, matrix, definition).get_summary()
    assert_analyses(summary, np.delete(matrix, rows, axis=0))
    assert list_adjustments(summary) == [("sentinel", NAMES, 9)] * len(sentinels)


async def test_a_single_value_counts_only_if_another_column_establishes_it(tmp_path):
    matrix = make_matrix()
    matrix[5, 0] = -200
    table = Table(tmp_path, NAMES, matrix)
    assert_analyses(await table.get_summary(), matrix)
    matrix[[6, 7], 1] = -200
    add_table(table.path, "more", NAMES, matrix.tolist())
    summary = await table.get_summary(table="more")
    assert_analyses(summary, np.delete(matrix, [5, 6, 7], axis=0))
    assert summary["adjustments"][0]["message"] == (
        "−200 is read as a code for a missing value in 3 cells of “a” and “b”."
    )
    undo = f"_disable={summary['adjustments'][0]['id']}"
    assert_analyses(await table.get_summary(undo, table="more"), matrix)


async def test_a_confirmed_sentinel_does_not_mask_valid_values(tmp_path):
    random = np.random.default_rng(2)
    answers = np.where(np.arange(90) < 6, [-1, 99] * 45, random.integers(1, 6, 90))
    ages = random.normal(78, 12, 90).round().clip(max=99)
    matrix = np.column_stack([answers, ages, random.integers(-1, 2, 90), [-1, 1] * 45])
    assert_analyses(await Table(tmp_path, list("abcd"), matrix).get_summary(), matrix[6:])


async def test_sentinels_in_the_last_rows_of_a_long_table(tmp_path):
    matrix = make_matrix(100_000)
    table = Table(tmp_path, NAMES, [*matrix.tolist(), [50, -9999, 50], [50, -9999, 50]])
    assert_analyses(await table.get_summary(), matrix)


async def test_na_value_applies_to_numbers_text_and_categories(tmp_path):
    matrix = make_matrix(40)
    rows = append_columns(matrix, ["x", "y", "1-2", "x"] * 10)
    for index in range(5):
        rows[index][0], rows[index + 5][1] = 0, "1-2"
    table = Table(tmp_path, [*NAMES, "kind"], rows)
    summary = await table.get_summary("_na_value=0&_na_value=1-2")
    assert_analyses(summary, matrix[10:])
    assert summary["warnings"] == summary["adjustments"] == []
    assert [level["value"] for level in summary["groups"][0]["levels"]] == ["x", "y", None]
    assert (await table.get_summary())["rows"]["used"] == 40
