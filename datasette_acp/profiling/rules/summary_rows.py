"""Totals, subtotals and rows of statistics: the label announces one, and the numbers agree."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import replace
from functools import reduce
from itertools import product
from operator import add

import numpy as np

from ...messages import _, ngettext
from ...scan.column_store import Block, ColumnStatistics
from ..decisions import Decision
from ..profile import Profile
from ..row_exclusions import RowCondition, build_any_condition_sql
from ..text_columns import MAX_UNPROBED_ROWS, contains_labels, iter_text_blocks, probe_text_values
from .group_statistics import GroupStatistics
from .summary_checks import LabelledRow, confirm_labels, is_grand_total, match_sums
from .summary_labels import SummaryLabel, parse_summary_labels

KIND = "summary"
TOTAL_KIND = "total"
MAX_LABELS = 1000
CHECKED_ROWS_PER_LABEL = 20
MAX_HYPOTHESES = 12

type RowLabels = tuple[SummaryLabel, ...]
type Groups = dict[RowLabels, GroupStatistics]


def exclude_summary_rows(profile: Profile) -> Iterator[Decision]:
    names = list_summed_columns(profile)
    if not names or not (labels := _find_labels(profile, names)):
        return
    with np.errstate(all="ignore"):
        groups, rows, trailing = read_labelled_rows(profile, names, labels)
        confirmed = confirm_summary_labels(groups, rows, trailing, _confirm_partitions(groups))
        ordered = [label for label in labels if label in confirmed]
        conditions = build_conditions(ordered)
        total = find_sum_of_all_rows(groups, rows)
        if total and confirmed.isdisjoint(total.labels):
            ordered.append(total.labels[0])
            conditions += identify_row(profile, total, names)
        summaries = [row for row in rows if confirmed.intersection(row.labels)]
        is_single_total = not confirmed or (
            len(summaries) == 1
            and is_grand_total(ordered[0], summaries[0].values, _merge_others(groups, confirmed))
        )
    if not (conditions and (count := profile.count_rows(conditions))):
        return
    if is_single_total:
        message = _(
            "The row {label:q} is the sum of the others and was left out.", label=ordered[0].text
        )
        yield Decision.exclude_rows(TOTAL_KIND, count, message, conditions, is_undone_by_all=False)
        return
    message = ngettext(
        "{count} row summarises other rows and was left out: {labels:q}.",
        "{count} rows summarise other rows and were left out, such as {labels:q}.",
        count,
        labels=list(dict.fromkeys(label.text for label in ordered))[:3],
    )
    yield Decision.exclude_rows(KIND, count, message, conditions)


def list_summed_columns(profile: Profile) -> list[str]:
    """The columns in which a summary row may hold a statistic."""
    return [
        name
        for name in profile.numeric_columns
        if name in profile.scan_result.marks and not _follows_rowid(profile.statistics[name])
    ]


def has_dominant_value(profile: Profile, names: Sequence[str], min_columns: int = 1) -> bool:
    """A grand total anywhere in the table holds a third or a half of its column's sum."""
    columns = (profile.statistics[name] for name in names)
    return sum(0 < column.total < 4 * column.maximum for column in columns) >= min_columns


def _follows_rowid(column: ColumnStatistics) -> bool:
    """An importer's row number, which summary rows have too."""
    return bool(column.increasing_run and column.increasing_run.follows_rowid)


def _find_labels(profile: Profile, names: Sequence[str]) -> list[SummaryLabel]:
    dataset, column_store = profile.dataset, profile.scan_result.column_store
    statistics = profile.statistics
    columns = [
        name
        for name, sample in profile.sample.columns.items()
        if (
            statistics[name].formats.unreadable_count
            if name in names
            else _may_contain_text(profile, name)
        )
        and contains_labels(sample)
    ]
    known_labels = {
        name: {cell for level in levels for cell in level.stored if isinstance(cell, str)}
        for name in profile.reader.group_candidates
        if name in columns and (levels := column_store.get_levels(name))
    }
    probed = probe_text_values(dataset, [name for name in columns if name not in known_labels])
    labels = [label for item in known_labels.items() for label in parse_summary_labels(*item)]
    may_have_total = has_dominant_value(profile, names)
    for name, texts in probed.items():
        parsed_labels = set(parse_summary_labels(name, texts))
        if dataset.max_row_count > MAX_UNPROBED_ROWS and (
            parsed_labels or may_have_total or name in names
        ):
            for cells in iter_text_blocks(dataset, name):
                parsed_labels.update(parse_summary_labels(name, set(cells)))
                if len(parsed_labels) > MAX_LABELS:
                    break
        if len(parsed_labels) > MAX_LABELS:
            parsed_labels = {label for label in parsed_labels if label.is_bare}
        labels += parsed_labels
    return sorted(labels, key=lambda label: (not label.is_bare, label.column, label.text or ""))


def _may_contain_text(profile: Profile, name: str) -> bool:
    if name in profile.candidates and name in profile.statistics:
        return profile.statistics[name].formats.unreadable_count > 0
    schema = profile.dataset.schema
    return not (schema.key_is_rowid and name in schema.key) and name not in profile.sample.vectors


def build_conditions(labels: Iterable[SummaryLabel]) -> tuple[RowCondition, ...]:
    texts = defaultdict(list)
    for label in labels:
        texts[label.column].append(label.text)
    return tuple(RowCondition(column, tuple(values)) for column, values in texts.items())


def _iter_labelled_blocks(
    profile: Profile, labels: Sequence[SummaryLabel]
) -> Iterator[tuple[Block, dict[int, RowLabels]]]:
    """Each block, and the labels of its labelled rows by row index."""
    rows, conditions = profile.dataset.rows, build_conditions(labels)
    columns = [condition.column for condition in conditions]
    label_by_cell = {(label.column, label.text): label for label in labels}
    selected = ", ".join([rows.rowid, *(rows.columns[column] for column in columns)])
    test = build_any_condition_sql(conditions, rows.columns.__getitem__)
    for block in profile.scan_result.column_store.iter_blocks():
        span = f"{rows.rowid} between {block.first_rowid} and {block.last_rowid} and {test}"
        records = profile.dataset.fetch_rows(f"select {selected} {rows.build_from_clause(span)}")
        indices = np.searchsorted(block.rowids, [record[0] for record in records]).tolist()
        yield (
            block,
            {
                index: tuple(filter(None, map(label_by_cell.get, zip(columns, cells, strict=True))))
                for index, (rowid, *cells) in zip(indices, records, strict=True)
                if index < block.row_count and block.rowids[index] == rowid
            },
        )


def read_labelled_rows(
    profile: Profile, names: Sequence[str], labels: Sequence[SummaryLabel]
) -> tuple[Groups, list[LabelledRow], GroupStatistics]:
    """Statistics by labels, the first rows of each label, and the rows after the last of those."""
    empty = GroupStatistics.from_rows(np.empty((0, len(names))))
    groups: Groups = defaultdict(lambda: empty)
    rows, pending = [], empty
    for block, row_labels in _iter_labelled_blocks(profile, labels):
        values, indices, start = (
            block.read_numbers(names),
            defaultdict[RowLabels, list[int]](list),
            0,
        )
        for index, key in row_labels.items():
            indices[key].append(index)
            if groups[key].row_count + len(indices[key]) <= CHECKED_ROWS_PER_LABEL:
                preceding = pending + GroupStatistics.from_rows(values[start:index])
                rows.append(
                    LabelledRow(int(block.rowids[index]), key, values[index].copy(), preceding)
                )
                start, pending = index + 1, empty
        pending += GroupStatistics.from_rows(values[start:])
        for key, members in indices.items():
            groups[key] += GroupStatistics.from_rows(values[members])
        groups[()] += GroupStatistics.from_rows(np.delete(values, list(row_labels), axis=0))
    return groups, rows, pending


def _merge_others(groups: Groups, labels: Set[SummaryLabel]) -> GroupStatistics:
    """The rows that have none of `labels`."""
    return reduce(add, (group for key, group in groups.items() if labels.isdisjoint(key)))


def _confirm_partitions(groups: Groups) -> set[SummaryLabel]:
    """Labels whose rows add up to the column's other rows, as sex = Total does, in any order."""
    totals = {label for key in groups for label in key if label.statistic == "sum"}
    confirmed: set[SummaryLabel] = set()
    for column, is_grand in product({label.column for label in totals}, (False, True)):
        column_labels = {label for label in totals if label.column == column}
        # The grand total may be labelled in another column.
        outside_labels = {label for label in totals - column_labels if is_grand and label.is_bare}
        inside_groups = {
            key: group for key, group in groups.items() if outside_labels.isdisjoint(key)
        }
        remainder, bare_labels = (
            _merge_others(inside_groups, column_labels),
            [{label} for label in column_labels if label.is_bare],
        )
        for pool in [*bare_labels, column_labels.difference(*bare_labels)]:
            if members := [group for key, group in inside_groups.items() if pool.intersection(key)]:
                summed = reduce(add, members)
                required_count = max(2, np.count_nonzero(summed.total) / 2)
                # Two categories of equal size have equal sums by chance.
                if (
                    1.5 * summed.row_count <= remainder.row_count
                    and match_sums(summed.total, remainder).sum() >= required_count
                ):
                    confirmed |= pool
    return confirmed


def confirm_summary_labels(
    groups: Groups,
    rows: list[LabelledRow],
    trailing: GroupStatistics,
    known_labels: set[SummaryLabel],
) -> set[SummaryLabel]:
    """The largest confirmed set of labels. A look-alike such as Total Wine is in the sums."""
    row_counts = Counter(label for row in rows for label in row.labels)
    best_labels = known_labels
    for hypothesis in _list_hypotheses(list(row_counts)):
        if len(assumed_labels := hypothesis | known_labels) <= len(best_labels):
            continue
        confirmed = confirm_labels(
            rows, trailing, _merge_others(groups, assumed_labels), assumed_labels
        )
        # The test of a median is too loose for a category of that name.
        if not all(label.statistic == "median" and row_counts[label] > 1 for label in confirmed):
            best_labels = max(best_labels, confirmed | known_labels, key=len)
    return best_labels


def _list_hypotheses(labels: Sequence[SummaryLabel]) -> list[frozenset[SummaryLabel]]:
    """Subsets of `labels` that may be the true summaries, the likeliest first."""
    all_labels = frozenset(labels)
    columns = dict.fromkeys(label.column for label in labels)
    hypotheses = [
        all_labels,
        frozenset(label for label in labels if label.is_bare),
        *(frozenset(label for label in labels if label.column == column) for column in columns),
        *(frozenset([label]) for label in labels if label.is_bare and label.statistic == "sum"),
        *(all_labels - {label} for label in labels if len(labels) <= MAX_HYPOTHESES),
    ]
    return list(dict.fromkeys(hypotheses))[:MAX_HYPOTHESES]


def find_sum_of_all_rows(groups: Groups, rows: list[LabelledRow]) -> LabelledRow | None:
    """A grand total that counts the subtotals too, or whose label an ordinary row also has."""
    table = reduce(add, groups.values())
    for row in rows:
        label, values = row.labels[0], row.values
        remainder = replace(table, total=table.total - np.nan_to_num(values))
        matches = match_sums(values, remainder) & (values == table.maximum)
        if label.is_blank:
            matches &= values > groups[()].maximum
        is_total = label.statistic == "sum" and (label.is_bare or label.is_blank)
        if is_total and matches.sum() >= max(2, len(values) / 3):
            return row
    return None


def identify_row(profile: Profile, row: LabelledRow, names: Sequence[str]) -> tuple[RowCondition]:
    """By its label and its largest number, since VACUUM renumbers rowids."""
    name, label = names[int(np.nanargmax(row.values))], row.labels[0]
    ((cell,),) = profile.dataset.fetch_cells([row.rowid], [name])
    return (RowCondition(label.column, (label.text,), within=RowCondition(name, (cell,))),)
