"""Which columns name a row: a label and, in a panel, a time."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..options import Options
from ..parsing.names import is_row_number, split_words
from .panels import find_panel_columns, list_time_columns
from .reader import ScanResult
from .sample import ColumnSample

LABEL_NAMES = ("name", "title")
IDENTIFIER_WORDS = {"id", "key", "code", "uid", "uuid", "iso", "fips", "insee", "geoid"}
# UUIDs, hashes and other long tokens of mixed letters and digits.
OPAQUE_TEXT = re.compile(r"[0-9a-fA-F-]{20,}|(?=(?:\D*\d+[A-Za-z]){3})[A-Za-z0-9_-]{16,}")
DISABLE_PANEL = "panel"


@dataclass(frozen=True)
class RowNaming:
    label: str | None  # in a panel, the entity
    time: str | None = None
    # Whether many rows share a name, so that each needs its key as well.
    is_ambiguous: bool = False


def choose_row_naming(
    scan_result: ScanResult, active: Sequence[str], options: Options
) -> RowNaming:
    samples = _get_inactive_samples(scan_result, active)
    times = [options.time] if options.time else list_time_columns(samples)
    if times and (options.time or DISABLE_PANEL not in options.disable):
        candidates = (
            [options.row_label] if options.row_label else _list_entity_columns(scan_result, samples)
        )
        entities = [name for name in candidates if name not in times]
        if columns := find_panel_columns(scan_result.dataset, entities, times):
            return RowNaming(*columns)
    label = options.row_label or choose_label_column(scan_result, active)
    if label is None:
        return RowNaming(None, options.time)
    return RowNaming(
        label, options.time, not _is_mostly_distinct(scan_result.sample.columns[label])
    )


def choose_label_column(scan_result: ScanResult, active: Sequence[str]) -> str | None:
    """Readable text; failing that, a time or an identifier that the row's key does not show."""
    if scan_result.dataset.source.get_label_template(scan_result.dataset.schema):
        return None
    samples = _get_inactive_samples(scan_result, active)
    preferred = _list_preferred_labels(scan_result, samples)
    texts = [name for name, sample in samples.items() if _can_label_rows(sample)]
    texts.sort(
        key=lambda name: len(samples[name].numbers) >= samples[name].formats.unreadable_count
    )
    identifiers = [] if scan_result.dataset.schema.key else filter(_is_identifier_name, samples)
    unique = [
        name
        for name in (*list_time_columns(samples), *identifiers)
        if samples[name].distinct_count == len(samples[name].cells)
    ]
    candidates = [*preferred, *texts, *unique]
    return min(candidates, key=lambda name: _is_opaque(samples[name]), default=None)


def _get_inactive_samples(
    scan_result: ScanResult, active: Sequence[str]
) -> dict[str, ColumnSample]:
    excluded = {*active, *scan_result.sample.vectors}
    return {
        name: sample
        for name, sample in scan_result.sample.columns.items()
        if name not in excluded and not sample.has_blob
    }


def _list_preferred_labels(
    scan_result: ScanResult, samples: Mapping[str, ColumnSample]
) -> list[str]:
    configured = scan_result.dataset.source.label
    label_columns = [name for name in samples if name.lower() in LABEL_NAMES]
    return (
        [configured, *label_columns]
        if isinstance(configured, str) and configured in samples
        else label_columns
    )


def _list_entity_columns(scan_result: ScanResult, samples: Mapping[str, ColumnSample]) -> list[str]:
    """Names first, then codes."""
    schema = scan_result.dataset.schema
    texts = [name for name, sample in samples.items() if sample.is_mostly_text]
    texts.sort(key=lambda name: _is_identifier_name(name) or _is_opaque(samples[name]))
    codes = [
        name
        for name in samples
        if (name in (*schema.key, *schema.foreign_keys) or _is_identifier_name(name))
        and (name,) != schema.key
    ]
    return list(dict.fromkeys([*_list_preferred_labels(scan_result, samples), *texts, *codes]))


def _can_label_rows(sample: ColumnSample) -> bool:
    """Mostly distinct words or, failing those, a mixture such as the ages 20, 21 and 22-23."""
    word_count, number_count = sample.formats.unreadable_count, len(sample.numbers)
    if word_count > number_count:
        return _is_mostly_distinct(sample)
    return word_count > max(1, number_count / 2) and sample.distinct_count == len(sample.cells)


def _is_mostly_distinct(sample: ColumnSample) -> bool:
    return sample.distinct_count > len(sample.cells) / 2


def _is_identifier_name(name: str) -> bool:
    return not (IDENTIFIER_WORDS.isdisjoint(split_words(name)) or is_row_number(name))


def _is_opaque(sample: ColumnSample) -> bool:
    opaque_count = sum(bool(OPAQUE_TEXT.fullmatch(str(cell))) for cell in sample.distinct_cells)
    return opaque_count > sample.distinct_count / 2
