"""Plain numpy versions of the method, written from the textbook, and a client for our results."""

import re
from dataclasses import dataclass
from urllib.parse import urlencode

import numpy as np
from support import ROOT, Site, add_table


def assert_close(actual, expected, tolerance=1e-9):
    """Relative above 1 and absolute below. None matches only None."""
    actual, expected = np.array(actual, dtype=float), np.array(expected, dtype=float)
    assert actual.shape == expected.shape
    size = np.fmax(np.abs(expected), 1)
    np.testing.assert_allclose(actual / size, expected / size, rtol=0, atol=tolerance)


def get_values(items, key):
    return np.array([item[key] for item in items], dtype=float)


def stack_axes(rows, pattern, axes):
    return np.column_stack([get_values(rows, pattern.format(axis + 1)) for axis in range(axes)])


@dataclass
class ReferencePca:
    """PCA by one SVD of the whole matrix."""

    rows: np.ndarray
    scale: bool = True
    ddof: int = 0
    weights: np.ndarray | None = None

    def __post_init__(self):
        n = len(self.rows)
        self.shares = (
            np.full(n, 1 / n) if self.weights is None else self.weights / sum(self.weights)
        )
        self.mean = self.shares @ self.rows
        masses = self.shares * n / (n - self.ddof)
        self.sd = np.sqrt(masses @ (self.rows - self.mean) ** 2)
        self.standardised = self.standardise(self.rows)
        weighted = self.standardised * np.sqrt(masses)[:, None]
        _, singular, vectors = np.linalg.svd(weighted, full_matrices=False)
        rank = min(n - 1, self.rows.shape[1])
        self.eigenvalues = singular[:rank] ** 2
        self.vectors = vectors[:rank].T * np.sign(vectors[:rank].sum(axis=1))
        self.scores = self.standardised @ self.vectors

    def standardise(self, rows):
        return (rows - self.mean) / (self.sd if self.scale else 1)

    def compute_correlations(self, column):
        joint = np.cov(column, self.scores.T, aweights=self.shares)
        return joint[0, 1:] / np.sqrt(joint[0, 0] * joint.diagonal()[1:])

    def compute_v_test(self, members, values):
        n, share = len(self.rows), self.shares[members].sum()
        centred = values - self.shares @ values
        difference = self.shares[members] @ centred[members] / share
        return difference / np.sqrt(
            self.shares @ centred**2 / (n * share) * (n - n * share) / (n - 1)
        )


def impute_iteratively(rows, fitted, scale=True, weights=None, iteration_count=400):
    """Regularised iterative PCA as missMDA describes it. Only `fitted` rows determine the axes."""
    missing, n, p, q = np.isnan(rows), fitted.sum(), rows.shape[1], 2
    filled = np.where(missing, np.nanmean(rows[fitted], axis=0), rows)
    for _iteration in range(iteration_count):
        pca = ReferencePca(filled[fitted], scale, weights=weights)
        values, axes = pca.eigenvalues, pca.vectors[:, :q]
        noise = min(values[q], n * p / min(p, n - 1) * values[q:].sum() / ((n - 1 - q) * (p - q)))
        reconstructed = (pca.standardise(filled) @ axes * (1 - noise / values[:q])) @ axes.T
        filled = np.where(missing, pca.mean + reconstructed * (pca.sd if scale else 1), rows)
    return filled


def make_correlated_matrix(rows, columns, seed=0):
    random = np.random.default_rng(seed)
    return random.standard_normal((rows, columns)) @ random.standard_normal((columns, columns))


def read_examples(page, language):
    text = (ROOT / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


class Report:
    """One analysis, through HTTP."""

    def __init__(self, site, table, **options):
        self.site, self.base, self.options = site, f"/data/{table}/-/pca", options

    @classmethod
    def from_matrix(cls, directory, matrix, more=None, **options):
        """The report of a new table holding `matrix` as x0, x1… and the columns in `more`."""
        columns = {f"x{index}": column for index, column in enumerate(matrix.T)}
        options.setdefault("column", list(columns))
        columns.update(more or {})
        rows = zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True)
        return cls(Site(add_table(directory / "data.db", "t", list(columns), rows)), "t", **options)

    def build_url(self, suffix, **options):
        arguments = {f"_{name}": value for name, value in (self.options | options).items()}
        return f"{self.base}{suffix}?{urlencode(arguments, doseq=True)}"

    async def get_summary(self, status=200, **options):
        return await self.site.get_json(self.build_url(".json", **options), status=status)

    async def get_row(self, key, status=200, **options):
        return await self.site.get_json(
            self.build_url(f"/row/{key}.json", **options), status=status
        )

    async def get_scores(self, **options):
        rows, options = [], {"size": "max", **options}
        while True:
            page = await self.site.get_json(self.build_url("/scores.json", **options))
            rows += page["rows"]
            if page["next"] is None:
                return rows
            options["next"] = page["next"]

    async def project(self, rows, **options):
        return await self.site.post(self.build_url("/project.json", **options), json={"rows": rows})
