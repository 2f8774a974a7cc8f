"""Score rows: the same flat columns for JSON, CSV, a saved table and new observations."""

import math
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..decomposition import Array, distances
from ..decomposition.model import compute_squared_norms, project_onto
from ..sqlite.syntax import fold_identifier_case
from .batches import Batch
from .data import FittedData
from .result import Analysis
from .row_bytes import RowSplitter
from .statistics.bootstrap import find_rank_intervals
from .statistics.clusters import compute_partition
from .statistics.model import compute_rotation
from .statistics.ranks import compute_rank_index

# Python objects are made for this many cells at a time, which also bounds each hold of the GIL.
SLICE_CELLS = 20_000

type ScoreSlice = tuple[list[int], list[Sequence[Any]]]  # rowids, and the values by column


class RowMetrics:
    """Every metric of a set of rows, each computed on demand. No batch: new rows."""

    def __init__(
        self,
        data: FittedData,
        standardised: Array,
        batch: Batch | None,
        axes: int | None = None,
        new_values: Array | None = None,
    ) -> None:
        self._values = new_values if batch is None else batch.values
        self._data, self._model = data, data.model
        self._standardised, self._batch = standardised, batch
        self.scores = self._model.project(standardised, axes or data.components)

    @cached_property
    def plane_scores(self) -> Array:
        """Up to the last axis of the plane, which may be past the kept ones."""
        return self._model.project(self._standardised, max(self._data.plane_axes) + 1)

    @cached_property
    def dist(self) -> Array:
        return np.sqrt(compute_squared_norms(self._standardised))

    @cached_property
    def cos2(self) -> Array:
        return self._model.row_cos2(self.scores, self.dist**2)

    @cached_property
    def contrib(self) -> Array:
        assert self._batch is not None
        shares = self._model.row_contrib(self.scores, self._batch.weights)
        shares[self._batch.supplementary] = np.nan
        return shares

    @cached_property
    def rotated(self) -> Array:
        return self.scores @ compute_rotation(self._data).from_scores

    @property
    def t2(self) -> Array:
        return distances.compute_t2(self._model, self.scores)

    @property
    def residual(self) -> Array:
        return distances.compute_residual_distance(self._model, self._standardised, self.scores)

    @property
    def cluster(self) -> Array:
        partition = compute_partition(self._data)
        if self._batch is None:
            return partition.assign_new_rows(self.scores) + 1
        return partition.assign_clusters(self._batch, self.scores) + 1

    @property
    def rank(self) -> Array:
        assert self._batch is not None
        return compute_rank_index(self._data, 0).read_ranks(self._batch)

    @property
    def percentile(self) -> Array:
        assert self._batch is not None
        return compute_rank_index(self._data, 0).read_percentiles(self._batch)

    @cached_property
    def rank_interval(self) -> Array:
        assert self._batch is not None
        return find_rank_intervals(self._data, 0, self._batch.rowids)

    @property
    def supplementary(self) -> Array:
        assert self._batch is not None
        return self._batch.supplementary.astype(int)

    @property
    def imputed(self) -> Array:
        assert self._batch is not None
        return self._batch.imputed.astype(int)

    @property
    def unseen(self) -> Array:
        assert self._values is not None
        return self._data.analysis.features.find_unseen_rows(self._values).astype(int)


@dataclass(frozen=True)
class ScoreColumn:
    name: str
    measure: str  # an attribute of RowMetrics
    axis: int | None = None

    @property
    def is_integer(self) -> bool:
        return self.measure in (
            "supplementary",
            "imputed",
            "unseen",
            "cluster",
            "rank",
            "rank_interval",
        )

    def read_values(self, metrics: RowMetrics) -> Array:
        values = getattr(metrics, self.measure)
        return values if self.axis is None else values[:, self.axis]


RANK_COLUMNS = [ScoreColumn("pc1_rank", "rank"), ScoreColumn("pc1_percentile", "percentile")]
RANK_INTERVAL_COLUMNS = [
    ScoreColumn("pc1_rank_low", "rank_interval", 0),
    ScoreColumn("pc1_rank_high", "rank_interval", 1),
]


def list_score_columns(analysis: Analysis, extras: Collection[str]) -> list[ScoreColumn]:
    def list_by_axis(pattern: str, measure: str) -> list[ScoreColumn]:
        return [ScoreColumn(pattern.format(a + 1), measure, a) for a in range(analysis.components)]

    def list_single(*names: str) -> list[ScoreColumn]:
        return [ScoreColumn(name, name) for name in names]

    quality = (
        list_by_axis("pc{}_cos2", "cos2")
        + list_by_axis("pc{}_contrib", "contrib")
        + list_single("dist")
    )
    optional = [
        # A view needs these columns for later rows, even if no row has the flag yet.
        (
            analysis.row_counts.supplementary or analysis.options.sup_where,
            list_single("supplementary"),
        ),
        (analysis.row_counts.imputed or analysis.options.missing == "mean", list_single("imputed")),
        (analysis.features.levels, list_single("unseen")),
        (analysis.options.clusters, list_single("cluster")),
        (analysis.options.rotate, list_by_axis("rc{}", "rotated")),
        ("rank" in extras, RANK_COLUMNS),
        ("rank" in extras and "bootstrap" in extras, RANK_INTERVAL_COLUMNS),
        ("quality" in extras, quality),
        ("outliers" in extras, list_single("t2", "residual")),
    ]
    return list_by_axis("pc{}", "scores") + [
        c for requested, group in optional if requested for c in group
    ]


def to_nullable_list(values: Array, is_integer: bool = False) -> list[Any]:
    """Python values, with None for what is undefined."""
    undefined = ~np.isfinite(values)
    if is_integer:
        values = np.where(undefined, 0, values).astype(int)
    return (np.where(undefined, None, values) if undefined.any() else values).tolist()  # type: ignore[call-overload]


class ScoreTable:
    def __init__(
        self,
        data: FittedData,
        extras: Collection[str] = (),
        saved: bool = False,
        row_filter: Callable[[Batch], Array] | None = None,
    ) -> None:
        self.data, self._row_filter = data, row_filter
        schema = data.analysis.schema
        self.scores = list_score_columns(data.analysis, extras)
        if "plane" in extras and not saved:
            self.scores[data.components : data.components] = [
                ScoreColumn(f"pc{axis + 1}", "plane_scores", axis)
                for axis in data.analysis.list_unkept_axes(data.options)
            ]
        # VACUUM renumbers bare rowids, so a saved table never holds one.
        self.has_rowid = bool(schema.rowid) and not schema.key and not saved
        vectors = {*data.analysis.vector_columns, data.analysis.options.vector}
        source_names = schema.key or [name for name in schema.columns if name not in vectors]
        score_names = [
            *(["rowid"] if self.has_rowid else []),
            *(column.name for column in self.scores),
        ]
        # The source's columns that identify a row, and the name each takes here.
        self.identity = _rename_clashes(source_names, score_names)
        self.names = [
            *score_names[: self.has_rowid],
            *self.identity.values(),
            *score_names[self.has_rowid :],
        ]

    def iter_blocks(self, after: int | None = None) -> Iterator[tuple[Array, list[Array]]]:
        """Rowids in source order, with one array for each score column."""
        for batch in self.data.batches.iter_batches(self.data.column_store.iter_blocks(after)):
            batch = batch.filter_rows(self._row_filter(batch) if self._row_filter else None)
            if len(batch := batch.filter_rows(None if after is None else batch.rowids > after)):
                yield batch.rowids, self._compute_columns(batch)

    def _compute_columns(self, batch: Batch) -> list[Array]:
        data, values = self.data, batch.values
        if len(self.scores) == data.components and batch.missing is None and values.dtype == float:
            # Scores alone need no standardised copy of the rows, which would double the time.
            values -= data.model.mean
            return list(project_onto(values, data.model.coefficients(data.components)).T)
        metrics = RowMetrics(data, data.standardise(batch), batch)
        return [column.read_values(metrics) for column in self.scores]

    def iter_slices(
        self, after: int | None = None, max_bytes: float = math.inf
    ) -> Iterator[ScoreSlice]:
        """Some rowids at a time, in source order, with one list of values for each column."""
        step = max(SLICE_CELLS // len(self.names), 1)
        copied = [] if self.data.dataset.schema.key_is_rowid else list(self.identity)
        splitter = RowSplitter(self.data, copied, max_bytes)
        for rowids, arrays in self.iter_blocks(after):
            for start in range(0, len(rowids), step):
                for rows in splitter.split_rows(
                    rowids, slice(start, min(start + step, len(rowids)))
                ):
                    scores = [
                        to_nullable_list(array[rows], column.is_integer)
                        for column, array in zip(self.scores, arrays, strict=True)
                    ]
                    selected = rowids[rows].tolist()
                    yield selected, [*self.fetch_identity(selected), *scores]

    def fetch_identity(self, rowids: list[int]) -> list[Sequence[Any]]:
        """The columns that come before the scores, for these rows."""
        dataset = self.data.dataset
        if dataset.schema.key_is_rowid:
            return [rowids]
        cells = zip(*dataset.fetch_cells(rowids, list(self.identity)), strict=True)
        return [*([rowids] if self.has_rowid else []), *cells]


def _rename_clashes(names: Sequence[str], score_names: Sequence[str]) -> dict[str, str]:
    reserved, used_names = set(score_names), {*score_names, *map(fold_identifier_case, names)}
    renamed = {}
    for name in names:
        new_name = name
        if fold_identifier_case(name) in reserved or re.fullmatch(
            r"pc[0-9]+", fold_identifier_case(name)
        ):
            while fold_identifier_case(new_name) in used_names:
                new_name = f"source_{new_name}"
            used_names.add(fold_identifier_case(new_name))
        renamed[name] = new_name
    return renamed
