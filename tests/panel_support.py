"""The demo's panel, and its scores computed without the plugin."""

import numpy as np
from support import ROOT, add_table, fetch_rows

COLUMNS = ["country", "continent", "year", "lifeExp", "pop", "gdpPercap"]
MEASURES = COLUMNS[3:]
BASE = "/data/panel/-/pca"


def read_panel():
    return fetch_rows(ROOT / "demo.db", f"select {', '.join(COLUMNS)} from gapminder order by id")


def add_panel(path, rows=None):
    """A keyless table called panel, whose rowids count from 1."""
    return add_table(path, "panel", COLUMNS, [list(row.values()) for row in rows or read_panel()])


def to_matrix(rows):
    return np.array([[row[name] for name in MEASURES] for row in rows], dtype=float)


def compute_scores(values, is_fitted=slice(None)):
    """Every row on the axes of a plain SVD of the fitted rows."""
    standardised = (values - values[is_fitted].mean(axis=0)) / values[is_fitted].std(axis=0)
    axes = np.linalg.svd(standardised[is_fitted], full_matrices=False)[2].T
    return standardised @ (axes * np.sign(axes.sum(axis=0)))
