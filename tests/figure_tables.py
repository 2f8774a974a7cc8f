"""Seeded tables whose shapes stress a figure: wide, tall, flat, or with unusual names."""

import numpy as np
from support import add_reference, add_table

MARKUP = "</text><script>alert(1)</script>"
TALL_ROWS = 40_000


def make_factor_matrix(rows, columns, seed=0):
    """Column c mostly follows the latent factor c % 4."""
    random = np.random.default_rng(seed)
    loadings = 0.15 * random.normal(size=(4, columns))
    loadings[np.arange(columns) % 4, np.arange(columns)] = random.choice([-1.3, 1, 1.5], columns)
    return random.normal(size=(rows, 4)) @ loadings + 0.5 * random.normal(size=(rows, columns))


def make_tall_table():
    """Kinds and values. "inside" lies under "common", and "rare" is one row in 4,000."""
    numbers = np.arange(TALL_ROWS)
    kinds = np.select(
        [numbers % 4000 == 7, numbers % 20 == 0, numbers % 3 == 0],
        ["rare", "inside", "apart"],
        "common",
    )
    values = make_factor_matrix(TALL_ROWS, 6)
    values[kinds == "apart"] += 4
    return kinds, values


def compute_tall_scores():
    """On every axis, from a plain SVD."""
    values = make_tall_table()[1]
    standardised = (values - values.mean(axis=0)) / values.std(axis=0)
    vectors = np.linalg.svd(standardised, full_matrices=False)[2]
    return standardised @ (vectors.T * np.sign(vectors.sum(axis=1)))


def add_figure_tables(path):
    for name in ("penguins", "decathlon", "usarrests"):
        add_reference(path, name)
    people = [("Ann", 160, 55), ("Bob", 170, 72), ("Cy", 175, 68), ("Di", 180, 85)]
    add_table(
        path, "six", ["name", "height", "weight"], [*people, ("Ed", 165, 63), ("Émile", 190, 88)]
    )
    add_table(path, "line", ["name", "a", "b"], [(f"r{n}", n * n, 2.5 * n * n) for n in range(9)])
    for width in (30, 300):
        names = [f"measure_{index}" for index in range(width)]
        add_table(path, f"wide{width}", names, make_factor_matrix(120, width).tolist())
    columns = [
        *(f'{MARKUP} a "very" long & winding name {index}' for index in range(6)),
        "温度",
        "Длина",
    ]
    kinds = ["a & b " * 30, "<i>", None, "é\x01"]
    rows = [
        (f"The {MARKUP} WWWWWW Company, number {index}", kinds[index % 4], *row)
        for index, row in enumerate(make_factor_matrix(45, 8).tolist())
    ]
    add_table(path, "odd_names", ["name", "kind <b>", *columns], rows)
    rows = [
        (f"Document {index}", v.astype("<f4").tobytes())
        for index, v in enumerate(make_factor_matrix(500, 384))
    ]
    add_table(path, "vectors", ["title", "embedding"], rows)
    kinds, values = make_tall_table()
    rows = [(kind, *row) for kind, row in zip(kinds.tolist(), values.tolist(), strict=True)]
    add_table(path, "tall", ["kind", *"abcdef"], rows)
    return path
