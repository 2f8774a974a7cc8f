"""Supplementary categories and columns, each projected in one pass over the fitted rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...decomposition import Array, Moments
from ...decomposition.supplementary import Categories, LevelSums, compute_axis_correlations
from ...scan.column_store import Level
from ...sqlite.syntax import format_literal, quote_identifier
from ..batches import Batch, select_rows
from ..data import FittedData, cache_statistic
from ..result import get_axis_numbers


@dataclass(frozen=True)
class LevelCentres:
    """The levels' means over fitted and supplementary rows together."""

    levels: list[Level]
    codes: Array
    counts: Array
    means: Array  # standardised, levels × variables


@dataclass(frozen=True)
class Group:
    name: str
    levels: list[Level]  # those with fitted rows, in the order of `categories`
    categories: Categories
    labels: dict[Any, str]  # a foreign key's labels, by value
    centres: LevelCentres

    def align_with_centres(self, values: Array) -> Array:
        """Rows of `categories` in the order of `centres`, NaN for a level with no fitted row."""
        aligned = np.full((len(self.centres.codes), *values.shape[1:]), np.nan)
        aligned[np.searchsorted(self.centres.codes, self.categories.codes)] = values
        return aligned


@dataclass(frozen=True)
class SupColumn:
    name: str
    count: int
    cor: Array
    coord: Array


@cache_statistic
def compute_groups(data: FittedData) -> list[Group]:
    column_store = data.column_store
    levels = {name: column_store.get_levels(name) or [] for name in data.analysis.groups}
    width, has_supplementary = len(data.analysis.variables), data.analysis.row_counts.supplementary

    def make_sums() -> dict[str, LevelSums]:
        return {name: LevelSums(len(levels[name]), width) for name in levels}

    def sum_batch(batch: Batch) -> tuple[dict[str, LevelSums], dict[str, LevelSums]]:
        sums, all_sums = make_sums(), make_sums()
        _add_rows(data, sums, batch.filter_rows(batch.fitted))
        if has_supplementary:
            has_weight = None if batch.weights is None else batch.weights > 0
            _add_rows(data, all_sums, batch.filter_rows(has_weight))
        return sums, all_sums

    sums, all_sums = make_sums(), make_sums()
    for batch_sums, batch_all_sums in data.batches.map_batches(sum_batch) if levels else ():
        for name in levels:
            sums[name].add_sums(batch_sums[name])
            all_sums[name].add_sums(batch_all_sums[name])
    return [
        Group(
            name,
            [levels[name][code] for code in sums[name].nonempty_codes],
            Categories.project_levels(data.model, sums[name]),
            fetch_level_labels(data, name, levels[name]),
            _get_centres(levels[name], (all_sums if has_supplementary else sums)[name]),
        )
        for name in levels
    ]


def _add_rows(data: FittedData, sums: dict[str, LevelSums], batch: Batch) -> None:
    standardised = data.standardise(batch)
    for name, level_sums in sums.items():
        level_sums.add_rows(batch.read_codes(name), standardised, batch.weights)


def _get_centres(levels: list[Level], sums: LevelSums) -> LevelCentres:
    codes = sums.nonempty_codes
    return LevelCentres([levels[code] for code in codes], codes, sums.counts[codes], sums.means)


def fetch_level_labels(data: FittedData, column: str, levels: list[Level]) -> dict[Any, str]:
    if column not in data.dataset.source.level_labels:
        return {}
    table, key, label = data.dataset.source.level_labels[column]
    label_sql = f"other.{quote_identifier(label)}" if isinstance(label, str) else label.sql("other")
    values = ", ".join(
        f"({index}, {format_literal(level.stored[0])})" for index, level in enumerate(levels)
    )
    records = data.dataset.fetch_rows(
        f"select level.column1, {label_sql} from (values {values}) as level "
        f"join {quote_identifier(table)} as other on other.{quote_identifier(key)} = level.column2 "
        f"where {label_sql} != ''"
    )
    return {levels[index].value: str(text) for index, text in records}


def compute_sup_columns(data: FittedData) -> list[SupColumn]:
    """Each column on the kept axes and the plane's, over the fitted rows where it has a value."""
    axis_count = max(*get_axis_numbers(data.options), data.components)
    return _project_columns(data, min(axis_count, len(data.model.eigenvalues)))


@cache_statistic
def _project_columns(data: FittedData, axes: int) -> list[SupColumn]:
    model, names = data.model, data.analysis.options.sup_column
    totals: dict[str, Moments] = {}
    for batch in data.batches.iter_fitted_batches() if names else ():
        pairs = np.empty((len(batch), 1 + axes), order="F")
        pairs[:, 1:] = model.project(data.standardise(batch), axes)
        for name in names:
            pairs[:, 0] = data.read_column(batch, name)
            if len(rows := np.flatnonzero(~np.isnan(pairs[:, 0]))):
                weights = None if batch.weights is None else batch.weights[rows]
                moments = Moments.of(select_rows(pairs, rows), weights)
                totals[name] = totals[name] + moments if name in totals else moments
    columns = []
    for name in names:
        cor, unit, count = np.full(axes, np.nan), 1.0, totals[name].count if name in totals else 0
        if count > 1:
            cor = compute_axis_correlations(totals[name])
            unit = 1.0 if model.scale else np.sqrt(totals[name].variance(model.ddof)[0])
        columns.append(SupColumn(name, count, cor, cor * unit))
    return columns
