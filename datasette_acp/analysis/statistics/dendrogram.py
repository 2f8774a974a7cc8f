"""The last branches of Ward's tree, with the rows under each."""

from dataclasses import dataclass

from ...decomposition.clustering import list_leaves
from ..data import FittedData, cache_statistic
from ..result import RowName
from .clusters import Partition, compute_partition

ALL_LEAVES = 50
SOME_BRANCHES = 24


@dataclass(frozen=True)
class Branch:
    node: int
    leaves: list[int]
    first_row: RowName | None  # None when leaves are k-means cells


@dataclass(frozen=True)
class Dendrogram:
    partition: Partition
    branches: list[Branch]  # in drawing order
    is_complete: bool  # every branch is a single row


@cache_statistic
def compute_dendrogram(data: FittedData) -> Dendrogram:
    partition = compute_partition(data)
    tree, rowids = partition.tree, partition.leaves.rowids
    is_complete = partition.is_exact and tree.leaf_count <= ALL_LEAVES
    count = (
        tree.leaf_count
        if is_complete
        else min(max(SOME_BRANCHES, partition.count), tree.leaf_count)
    )
    root = 2 * tree.leaf_count - 2
    nodes = list_leaves(tree, root, first_split=root + 2 - count)
    members = [list_leaves(tree, node) for node in nodes]
    names: list[RowName | None] = [None] * count
    if rowids is not None:
        names = [*data.fetch_row_names([rowids[leaves[0]] for leaves in members])]
    return Dendrogram(partition, list(map(Branch, nodes, members, names, strict=True)), is_complete)
