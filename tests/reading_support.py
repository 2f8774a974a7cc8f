"""Small tables with known numbers, and numpy's own results for them."""

import sqlite3
from contextlib import closing

import numpy as np
import psutil
from support import Site, add_table

NAMES = ["a", "b", "c"]


def make_matrix(rows=40, columns=3, seed=0):
    """Correlated measurements with two decimals, well away from zero."""
    random = np.random.default_rng(seed)
    return (50 + 5 * random.normal(size=(rows, 1)) + 3 * random.normal(size=(rows, columns))).round(
        2
    )


def get_variable_names(summary):
    return [variable["name"] for variable in summary["variables"]]


def get_excluded_columns(summary):
    return {item["column"]: item["reason"] for item in summary["left_out"]}


def get_dropped_counts(summary):
    return {item["reason"]: item["count"] for item in summary["rows"]["dropped"]}


def get_warnings(summary):
    return {item["code"]: item["message"] for item in summary["warnings"]}


def assert_analyses(summary, matrix, scale=True, tolerance=1e-9):
    """The summary is that of exactly these numbers, and accounts for every row."""
    matrix, rows = np.asarray(matrix, dtype=float), summary["rows"]
    covariance = np.corrcoef(matrix.T) if scale else np.cov(matrix.T, ddof=0)
    actual = [component["eigenvalue"] for component in summary["components"]]
    assert rows["used"] == len(matrix)
    assert rows["matched"] == rows["used"] + rows["supplementary"] + sum(
        get_dropped_counts(summary).values()
    )
    means = [variable["mean"] for variable in summary["variables"]]
    np.testing.assert_allclose(means, matrix.mean(axis=0), rtol=1e-11, atol=1e-300)
    expected = np.linalg.eigvalsh(covariance)[::-1][: len(matrix) - 1]
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=1e-12)


class Table:
    """Table t in its own data.db, and a Datasette that serves it."""

    def __init__(self, directory, columns, rows, definition=None, **site):
        rows = rows.tolist() if isinstance(rows, np.ndarray) else rows
        self.path = add_table(directory / "data.db", "t", columns, rows, definition)
        self.site = Site(self.path, **site)

    async def get_summary(self, query="", table="t"):
        return await self.site.get_json(f"/data/{table}/-/pca.json?{query}")

    async def get_error(self, query="", table="t", status=400):
        return await self.site.get_json(f"/data/{table}/-/pca.json?{query}", status=status)


def append_columns(matrix, *columns):
    return [[*row, *cells] for row, *cells in zip(matrix.tolist(), *columns, strict=True)]


def write_large_table(path, rows, wal=False):
    """Table t, long enough for worker processes. Returns its numbers."""
    matrix = make_matrix(rows)
    add_table(path, "t", NAMES, matrix.tolist(), "(id integer primary key, a real, b real, c real)")
    with closing(sqlite3.connect(path)) as connection:
        connection.execute(f"pragma journal_mode = {'wal' if wal else 'delete'}")
    return matrix


def find_workers(pid=None):
    def is_worker(process):
        try:
            return "scan.worker" in " ".join(process.cmdline())
        except psutil.Error:
            return False

    return set(filter(is_worker, psutil.Process(pid).children(recursive=True)))
