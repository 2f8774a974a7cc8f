"""The columns that can usefully colour a map."""

from collections.abc import Sequence
from itertools import groupby
from weakref import WeakKeyDictionary

from ..scan.plan import MAX_LEVELS
from ..sources.dataset import Dataset
from .reader import ScanResult
from .sample import MAX_SAMPLE_ROWS, ColumnSample
from .text_columns import contains_labels, probe_cells
from .validation import ExcludedColumn

# Lower than MAX_LEVELS, since the rows after the sample may add levels.
MAX_SAMPLED_LEVELS = 30
MAX_PROBED_LEVELS = 3 * MAX_LEVELS // 4
# Reasons for excluding a column whose numbers are still measurements.
MEASUREMENT_REASONS = {
    "not_chosen",
    "excluded",
    "supplementary",
    "weight",
    "sampling_weight",
    "time",
    "coordinate",
    "sparse",
    "gappy",
    "biased_loss",
    "ranking",
}


# A Dataset is one state of the database, so its entries never go stale.
_probed_samples: WeakKeyDictionary[Dataset, dict[str, ColumnSample]] = WeakKeyDictionary()


def get_representative_sample(scan_result: ScanResult, name: str) -> ColumnSample:
    """The first rows or, if the table seems sorted by this column, rows from all over it."""
    sample = scan_result.sample.columns[name]
    if (
        len(sample.cells) < MAX_SAMPLE_ROWS
        or not sample.distinct_count
        or not contains_labels(sample)
    ):
        return sample
    run_count = sum(1 for _run in groupby(sample.cells))
    if run_count > min(2 * sample.distinct_count, MAX_LEVELS):
        return sample
    cache = _probed_samples.setdefault(scan_result.dataset, {})
    if name not in cache:
        cache[name] = ColumnSample.from_cells(probe_cells(scan_result.dataset, [name])[name])
    return cache[name]


def is_category(scan_result: ScanResult, name: str) -> bool:
    """Whether the column has few distinct values, which repeat."""
    sample = get_representative_sample(scan_result, name)
    is_complete = len(sample.cells) < MAX_SAMPLE_ROWS
    is_probed = sample is not scan_result.sample.columns[name]
    max_levels = MAX_PROBED_LEVELS if is_probed else MAX_SAMPLED_LEVELS
    filled_count = sum(cell in sample.distinct_cells for cell in sample.cells)
    limit = min(MAX_LEVELS - 1 if is_complete else max_levels, filled_count / 2)
    return is_read_as_levels(sample) and not sample.has_blob and 2 <= sample.distinct_count <= limit


def is_read_as_levels(sample: ColumnSample) -> bool:
    return sample.is_mostly_text or sample.has_few_levels


def list_colour_columns(
    scan_result: ScanResult, used_columns: Sequence[str], excluded_columns: Sequence[ExcludedColumn]
) -> list[str]:
    """The columns in `used_columns`, then other categories and measurements."""
    sample = scan_result.sample
    other_columns = [
        excluded.column
        for excluded in excluded_columns
        if excluded.column in sample.columns
        and excluded.reason not in ("empty", "constant")
        and (
            is_category(scan_result, excluded.column)
            or (
                excluded.reason in MEASUREMENT_REASONS
                and get_representative_sample(scan_result, excluded.column).distinct_count > 1
                and not sample.columns[excluded.column].is_mostly_text
            )
        )
    ]
    return list(dict.fromkeys([*used_columns, *other_columns]))
