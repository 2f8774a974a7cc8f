"""Requests that name a row which a rule has excluded, such as "World" or "Total"."""

from dataclasses import replace

from ..errors import AcpError, Remedy
from ..messages import _
from ..options import Options
from ..profiling.reader import TableReader
from ..profiling.row_exclusions import build_any_condition_sql
from ..profiling.selection import Selection, select_columns
from ..sources.keys import find_rowid
from .row_names import RowNames


def resolve_sup_row_names(reader: TableReader, options: Options) -> Options:
    """`_sup_row` as keys, since the rules keep a supplementary row only if they have its key."""
    dataset = reader.dataset
    # A refresh has keys already, some of which may be gone.
    if dataset.source.decisions or None not in (find_rowid(dataset, k) for k in options.sup_row):
        return options
    selection = select_columns(reader, options)
    names = RowNames(selection.unfiltered_dataset, selection.naming)
    rowids = [
        rowid
        for text in options.sup_row
        for rowid in names.find_rowids(text, "sup_row", allow_entity=True)
    ]
    return replace(options, sup_row=tuple(row.key for row in names.fetch_names(rowids)))


def make_absent_row_error(selection: Selection, key: str) -> AcpError:
    """For a `key` that the analysed dataset lacks: the exclusion that removed it, if any did."""
    dataset = selection.unfiltered_dataset
    rows, rowid = dataset.rows, find_rowid(dataset, key)
    for exclusion in selection.row_exclusions if rowid is not None else ():
        test = build_any_condition_sql(exclusion.conditions, rows.columns.__getitem__)
        if dataset.fetch_rows(
            f"select 1 from {rows.table} where {rows.rowid} = {rowid} and {test}"
        ):
            message = _("That row is not in the analysis. {reason}", reason=exclusion.message)
            remedy = Remedy(_("Place it on the map without fitting it"), append={"sup_row": [key]})
            has_values = exclusion.reason in ("aggregate", "summary", "total")
            return AcpError("dropped_row", message, 404, remedies=[remedy] if has_values else [])
    return AcpError("unknown_row", _("No matching row has that key."), 404)
