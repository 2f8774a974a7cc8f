"""Ward's hierarchical clustering with weights, and the k-means step for large tables."""

import warnings
from dataclasses import dataclass

import numpy as np
lazy from scipy.cluster.vq import kmeans2

from ..progress import get_progress
from .model import compute_squared_norms
from .moments import Array

SUGGESTED_RANGE = (3, 10)


@dataclass(frozen=True)
class Tree:
    """Merge i joins two nodes into node `leaf_count + i`, and costs `heights[i]` of inertia."""

    merges: Array
    heights: Array  # increasing

    @property
    def leaf_count(self) -> int:
        return len(self.merges) + 1

    @property
    def distinct_leaves(self) -> int:
        return int((self.heights > self.heights.sum() * 1e-20).sum()) + 1

    def assign_clusters(self, clusters: int) -> Array:
        """Each leaf's cluster, from 0."""
        root = np.arange(2 * self.leaf_count - 1)
        for step in reversed(range(self.leaf_count - clusters)):
            root[self.merges[step]] = root[self.leaf_count + step]
        return np.unique(root[: self.leaf_count], return_inverse=True)[1]

    def choose_cluster_count(self, inertia_in_leaves: float = 0.0) -> int:
        """The count after which one more cluster helps least, relative to the one before."""
        within_inertia = (
            np.cumsum(self.heights)[::-1] + inertia_in_leaves
        )  # within[k - 1] for k clusters
        max_count = min(SUGGESTED_RANGE[1], self.leaf_count // 2, self.distinct_leaves)
        counts = np.arange(SUGGESTED_RANGE[0], max_count + 1)
        return (
            int(counts[np.argmin(within_inertia[counts - 1] / within_inertia[counts - 2])])
            if len(counts)
            else 2
        )


def build_ward_tree(points: Array, masses: Array) -> Tree:
    """Exact, by nearest-neighbour chains: quadratic time, linear memory."""
    count = len(points)
    centres, mass = np.array(points, dtype=float, order="F"), np.array(masses, dtype=float)
    penalty = np.zeros(count)  # infinite for a cluster that has been merged into another
    steps: list[tuple[float, int, int]] = []
    chain: list[int] = []
    progress = get_progress()
    while len(steps) < count - 1:
        progress.check()
        chain = chain or [int(penalty.argmin())]
        current = chain[-1]
        costs = compute_squared_norms(centres - centres[current]) * (
            mass * mass[current] / (mass + mass[current])
        )
        costs += penalty
        costs[current] = np.inf
        other = int(costs.argmin())
        if len(chain) == 1 or costs[other] < costs[chain[-2]]:
            chain.append(other)
            continue
        other = chain[-2]
        del chain[-2:]
        steps.append((costs[other], current, other))
        centres[current] += (
            (centres[other] - centres[current]) * mass[other] / (mass[current] + mass[other])
        )
        mass[current] += mass[other]
        penalty[other] = np.inf
    return _sort_merges(steps)


def _sort_merges(steps: list[tuple[float, int, int]]) -> Tree:
    steps = sorted(steps, key=lambda merge: merge[0])
    leaf_count = len(steps) + 1
    node = np.arange(leaf_count)  # the node that each leaf belongs to so far
    merges = np.empty((len(steps), 2), dtype=int)
    for step, (_cost, a, b) in enumerate(steps):
        merges[step] = sorted((node[a], node[b]))
        node[(node == node[a]) | (node == node[b])] = leaf_count + step
    return Tree(merges, np.array([merge[0] for merge in steps]))


def compute_kmeans_centres(sample: Array, count: int) -> Array:
    distinct = np.unique(sample, axis=0)
    if len(distinct) <= count:
        return distinct
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # an empty cluster is simply never assigned a row
        return kmeans2(distinct, count, minit="++", rng=0)[0]


def find_nearest(points: Array, centres: Array) -> Array:
    """The index of each point's nearest centre."""
    half_norms = compute_squared_norms(centres) / 2
    # Slices keep the table of distances inside the processor's cache.
    slices = np.array_split(points, len(points) // 2048 + 1)
    return np.concatenate([(half_norms - part @ centres.T).argmin(axis=1) for part in slices])


def list_leaves(tree: Tree, node: int, first_split: int | None = None) -> list[int]:
    """In drawing order. Nodes numbered below `first_split` are not opened."""
    leaves, stack = [], [node]
    while stack:
        node = stack.pop()
        if node < (first_split or tree.leaf_count):
            leaves.append(node)
        else:
            stack += tree.merges[node - tree.leaf_count].tolist()
    return leaves
