"""How many of a row's nearest neighbours survive when it is reduced to fewer components."""

from dataclasses import dataclass

import numpy as np

from ...decomposition import Array
from ..data import FittedData, cache_statistic

NEIGHBOUR_COUNT = 10
MAX_SAMPLE_ROWS = 2000
MAX_QUERY_ROWS = 300
BYTES_PER_COMPONENT = 4  # float32
SEED = 0


@dataclass(frozen=True)
class Recall:
    components: int
    bytes_per_row: int
    recall_at_10: float


@cache_statistic
def compute_recall(data: FittedData) -> list[Recall]:
    """For 2, 4, 8… components, by Euclidean distance within a seeded sample of the rows."""
    generator, model = np.random.default_rng(SEED), data.model
    rows = generator.permutation(_sample_rows(data, generator))  # the first ones are the queries
    counts = [2**power for power in range(1, model.component_count.bit_length())]
    if not counts:
        return []
    standardised = model.standardise(rows)
    scores = model.project(standardised, counts[-1])
    # Embeddings are searched as they are stored, even if the analysis scales them.
    originals = standardised if data.analysis.features.has_named_features else rows - model.mean
    distances = _compute_squared_distances(originals)
    k = min(NEIGHBOUR_COUNT, len(rows) - 1)
    # Compared by distance, so that a row tied with the k-th neighbour counts as one.
    radii = np.partition(distances, k - 1, axis=1)[:, k - 1 : k]
    is_neighbour = distances <= radii + 1e-12 * np.mean(originals**2) * originals.shape[1]
    recalls = []
    for count in counts:
        nearest = np.argpartition(_compute_squared_distances(scores[:, :count]), k - 1)[:, :k]
        recall = np.take_along_axis(is_neighbour, nearest, axis=1).mean()
        recalls.append(Recall(count, count * BYTES_PER_COMPONENT, float(recall)))
    return recalls


def _sample_rows(data: FittedData, generator: np.random.Generator) -> Array:
    row_count = data.analysis.row_counts.scored
    indices = np.sort(generator.choice(row_count, min(row_count, MAX_SAMPLE_ROWS), replace=False))
    parts, offset = [], 0
    for batch in data.batches.iter_batches():
        start, stop = np.searchsorted(indices, [offset, offset + len(batch)])
        parts.append(batch.values[indices[start:stop] - offset])
        offset += len(batch)
    return np.concatenate(parts, dtype=float)


def _compute_squared_distances(rows: Array) -> Array:
    """Queries × rows, with an infinite distance from each query to itself."""
    norms = np.einsum("ij,ij->i", rows, rows)
    distances = norms[:MAX_QUERY_ROWS, None] + norms - 2 * rows[:MAX_QUERY_ROWS] @ rows.T
    np.fill_diagonal(distances, np.inf)
    return distances
