"""The scored rows that `_find` matches, by their name or by any text column."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ...sqlite.syntax import format_literal
from ..data import FittedData, cache_by_options
from ..row_names import fold_text
from .top_k import TopK

MAX_FOUND = 20
MAX_ENTITIES = 6
MAX_SEARCHED_COLUMNS = 50
MAX_QUERY_LENGTH = 200
PREFILTER_WORDS = 3
# How well a row matches.
NO_MATCH, OTHER_TEXT, PART_OF_NAME, WHOLE_NAME = range(4)


@dataclass(frozen=True)
class SearchResult:
    count: int
    rowids: list[int]  # the best matches first, MAX_FOUND at most
    # In a panel, one row of each entity that matches best: Niger for "Niger", and not Nigeria.
    # Empty past MAX_ENTITIES.
    entity_rowids: list[int]


@cache_by_options("find")
def search_rows(data: FittedData) -> SearchResult:
    text = (data.options.find or "")[:MAX_QUERY_LENGTH]
    if not (folded := fold_text(text).removesuffix("…")):
        return SearchResult(0, [], [])
    rows, grade_sql = data.dataset.rows, _build_grade_sql(data, text)
    count, top_matches = 0, TopK(MAX_FOUND)
    entities: dict[int, dict[int, int]] = defaultdict(dict)  # a rowid by grade, then by entity
    for block in data.column_store.iter_blocks():
        selection = rows.build_from_clause(
            f"{rows.rowid} between {block.first_rowid} and {block.last_rowid}"
        )
        matches = data.dataset.fetch_rows(
            f"select {rows.rowid}, {grade_sql} as acp_grade {selection} and acp_grade",
            acp_find=folded,
        )
        for batch in data.batches.iter_batches(iter([block])) if matches else ():
            rowids, grades = np.array(matches).T
            is_scored = np.isin(rowids, batch.rowids)
            rowids, grades = rowids[is_scored], grades[is_scored]
            count += len(rowids)
            top_matches.add_candidates(grades, rowid=rowids)
            if data.panel and data.panel.entity is not None:
                hashes = data.panel.read_entity_hashes(block)[np.searchsorted(block.rowids, rowids)]
                for grade, entity, rowid in np.column_stack([grades, hashes, rowids]).tolist():
                    if len(entities[grade]) <= MAX_ENTITIES:
                        entities[grade].setdefault(entity, rowid)
    entity_rowids = list(entities[max(entities)].values()) if entities else []
    return SearchResult(
        count,
        top_matches["rowid"].tolist() if count else [],
        entity_rowids if len(entity_rowids) <= MAX_ENTITIES else [],
    )


def _build_grade_sql(data: FittedData, text: str) -> str:
    names, rows, sample = data.row_names, data.dataset.rows, data.selection.scan_result.sample
    name, label = map(names.build_folded_sql, (names.name_sql, names.label_sql))
    other_cells = [
        rows.columns[column]
        for column, cells in sample.columns.items()
        if cells.formats.unreadable_count > len(cells.numbers)
        and not cells.has_blob
        and column not in (*sample.vectors, data.selection.naming.label)
    ][:MAX_SEARCHED_COLUMNS]
    cases = []
    if (rowid := names.find_by_key_suffix(text)) is not None:
        cases.append((f"{rows.rowid} = {rowid}", WHOLE_NAME))
    cases += [
        (f"not ({_build_prefilter(data, text, other_cells)})", NO_MATCH),
        (f"{name} = :acp_find or {label} = :acp_find", WHOLE_NAME),
        # A number, whether a key or an identifier, matches only as a whole.
        (f"typeof({names.label_sql}) = 'text' and instr({name}, :acp_find)", PART_OF_NAME),
        *((f"instr({names.build_folded_sql(c)}, :acp_find)", OTHER_TEXT) for c in other_cells),
    ]
    branches = " ".join(f"when {test} then {grade}" for test, grade in cases)
    return f"case {branches} else {NO_MATCH} end"


def _build_prefilter(data: FittedData, text: str, other_cells: list[str]) -> str:
    """A cheap test that every match passes: some cell has each word, or is not ASCII."""
    rows, naming = data.dataset.rows, data.selection.naming
    keys = [rows.columns[name] for name in data.dataset.schema.key] or [rows.rowid]
    name_cells = [rows.columns[name] for name in (naming.label, naming.time) if name is not None]
    cells = [*(keys if naming.label is None else []), *name_cells, *other_cells]
    words = re.findall(r"\w+", fold_text(text))[::-1][:PREFILTER_WORDS]
    word_tests = [
        " or ".join(f"ifnull({cell} like {format_literal(f'%{word}%')}, 0)" for cell in cells)
        for word in words
    ]
    tests = [" and ".join(f"({test})" for test in word_tests) or "1"]
    tests += [f"length(cast({cell} as blob)) is not length({cell})" for cell in cells]
    if naming.label is not None:
        tests.append(f"{data.row_names.label_sql} is null")  # such a row is named by its key
    return " or ".join(tests)
