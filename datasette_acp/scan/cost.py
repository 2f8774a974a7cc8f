"""What reading and fitting will cost, declared before it is incurred."""

from ..progress import Cost, get_progress
from ..sources.dataset import Dataset
from .plan import ScanPlan

# Blocks in flight, and rendering.
BASE_MEMORY_PER_CELL, MAX_BASE_MEMORY = 64, 2**26
# Copies of the cross-products that merging them and the eigendecomposition hold at their peak.
MATRIX_COPIES = 7


def estimate_fit_cost(row_count: int, width: int, passes: int = 1) -> Cost:
    cells = row_count * width
    matrix_bytes = 8 * min(row_count, width) * width
    memory = min(BASE_MEMORY_PER_CELL * cells, MAX_BASE_MEMORY) + MATRIX_COPIES * matrix_bytes
    return Cost(memory=memory, cells=cells * passes)


def reserve_scan(dataset: Dataset, plan: ScanPlan, block_rows: int, block_count: int) -> None:
    progress, row_count = get_progress(), dataset.max_row_count
    row_bytes = plan.typical_row_bytes
    # The range of rowids bounds the row count. Counting is worthwhile only if it may be far less.
    if block_count > 1 and row_count * row_bytes > progress.max_disk:
        progress.require_large_lane()
    if row_count > block_rows * block_count or row_count * row_bytes > progress.max_disk:
        row_count = dataset.count_rows()
    fit_cost = estimate_fit_cost(row_count, plan.width + len(plan.levels))
    progress.reserve("column_store", Cost(disk=row_count * row_bytes, cells=fit_cost.cells))
    progress.reserve("fit", fit_cost)
