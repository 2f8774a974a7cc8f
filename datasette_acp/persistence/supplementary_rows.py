"""Finding a saved analysis's supplementary rows again, by their key or their values.

In a source without a key, `_sup_row` is a position or a rowid, which later names another row.
"""

from collections.abc import Sequence
from itertools import takewhile

from ..options.arguments import MAX_REPEATS
from ..sources.dataset import Dataset
from ..sources.keys import encode_key, find_rowid
from ..sqlite.schema import list_columns
from ..sqlite.syntax import quote_identifier
from .copies import build_row_condition
from .markers import SCORES
from .record import RowValues
lazy from .store import SavedAnalysis


def read_row_values(
    dataset: Dataset, keys: Sequence[str], columns: Sequence[str]
) -> list[RowValues]:
    """The cells in `columns` of the rows that `keys` name."""
    rowids = [rowid for key in keys if (rowid := find_rowid(dataset, key)) is not None]
    return [_to_row_values(columns, cells) for cells in dataset.fetch_cells(rowids, columns)]


def find_supplementary_keys(dataset: Dataset, saved: SavedAnalysis) -> list[str]:
    """The current `_sup_row` values. A row that is no longer in the source is omitted."""
    keys = saved.record.get_option_values("_sup_row")
    rows = saved.record.details.get("supplementary_rows")
    schema = dataset.schema
    has_stable_keys = bool(schema.key or schema.view_id)
    if rows is None and not has_stable_keys:
        rows = _read_rows_from_scores(dataset, saved)
    if rows is None or (has_stable_keys and not _are_columns_present(dataset, rows)):
        return [key for key in keys if find_rowid(dataset, key) is not None]
    # Among duplicate rows, prefer the one that the recorded key still names.
    preferred = {find_rowid(dataset, key) for key in keys}
    rowids: list[int] = []
    for row in rows:
        if matches := [rowid for rowid in _find_matches(dataset, row) if rowid not in rowids]:
            rowids.append(min(matches, key=lambda rowid: rowid not in preferred))
    key_cells = zip(rowids, dataset.fetch_cells(rowids, schema.key), strict=True)
    return [encode_key(cells or (rowid,), schema) for rowid, cells in key_cells]


def _are_columns_present(dataset: Dataset, rows: Sequence[RowValues]) -> bool:
    """False if the key has been renamed or replaced."""
    columns = set(dataset.schema.columns)
    return all(row.keys() & columns and row.keys() >= set(dataset.schema.key) for row in rows)


def _find_matches(dataset: Dataset, row: RowValues) -> list[int]:
    selection = dataset.rows
    values = {sql: row[name] for name, sql in selection.columns.items() if name in row}
    if not values:
        return []
    condition = f"{build_row_condition(values)} and {selection.where}"
    sql = f"select {selection.rowid} from {selection.table} where {condition} limit {MAX_REPEATS}"
    return [rowid for (rowid,) in dataset.fetch_rows(sql)]


def _read_rows_from_scores(dataset: Dataset, saved: SavedAnalysis) -> list[RowValues]:
    """Format 1 recorded only positions, but its scores have each row's values."""
    name = saved.parts[SCORES].name
    saved_columns = list_columns(dataset.connection, name)
    columns = list(takewhile(lambda column: column != "pc1", saved_columns))
    if not columns or "supplementary" not in saved_columns:
        return []
    rows = dataset.fetch_rows(
        f"select {', '.join(map(quote_identifier, columns))} "
        f"from main.{quote_identifier(name)} where supplementary limit {MAX_REPEATS}"
    )
    return [_to_row_values(columns, cells) for cells in rows]


def _to_row_values(columns: Sequence[str], cells: Sequence[object]) -> RowValues:
    """Text that is not valid UTF-8 is omitted, since it is decoded with replacements."""
    return {
        column: {"hex": cell.hex()} if isinstance(cell, bytes) else cell
        for column, cell in zip(columns, cells, strict=True)
        if not (isinstance(cell, str) and "\ufffd" in cell)
    }
