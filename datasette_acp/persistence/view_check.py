"""A live view is saved only if its formula gives the scores that the analysis computed."""

from contextlib import closing
from itertools import chain

import numpy as np

from ..analysis.data import FittedData
from ..analysis.scores import RANK_COLUMNS, ScoreTable, list_score_columns
from ..decomposition.moments import EPSILON
from ..features.encoder import make_not_expressible_error
from ..messages import _
from ..parsing.number_sql import is_plain
from ..sqlite.syntax import quote_identifier
from ..sqlite.timeouts import enforce_timeout
from .contents import ViewContents
from .formula import build_scores_sql

# Past this many scores, fewer columns are compared. pc1 always is.
CHECKED_CELLS = 500_000
SAMPLE_ROWS = 10_000
TOLERANCE = 1e-9


def build_verified_view(table: ScoreTable) -> ViewContents:
    data, dataset = table.data, table.data.dataset
    scores = list_score_columns(data.analysis, ())
    has_ranks = table.scores == scores + RANK_COLUMNS
    if table.scores != scores and not has_ranks:
        raise make_not_expressible_error(_("the columns that _extra adds are not part of it"))
    sql, model = build_scores_sql(data, has_ranks), data.model
    row_count, blocks, where = data.analysis.row_counts.scored, table.iter_blocks(), ""
    if row_count > SAMPLE_ROWS and _can_check_sample(data):
        rowids, arrays = next(blocks)
        row_count = min(len(rowids), SAMPLE_ROWS)
        blocks = iter([(rowids[:row_count], [array[:row_count] for array in arrays])])
        (key,) = table.identity.values()
        where = f"where {quote_identifier(key)} <= {rowids[row_count - 1]}"
    columns = scores[: max(CHECKED_CELLS // row_count, 1)]
    computed = np.concatenate(
        [np.column_stack(arrays[: len(columns)]) for _rowids, arrays in blocks]
    )
    query = f"select {', '.join(column.name for column in columns)} from ({sql}) {where}"
    connection = dataset.connection
    with (
        enforce_timeout(connection, dataset.source.sql_limit_ms),
        closing(connection.cursor()) as rows,
    ):
        cells = chain.from_iterable(rows.execute(f"{query} limit {len(computed) + 1}"))
        actual = np.fromiter(cells, float).reshape(-1, len(columns))
    # SQLite may read a number's last digit differently, which matters far from zero.
    rounding = 8 * EPSILON * (np.abs(model.mean) / model.unit).sum()
    tolerance = TOLERANCE * np.sqrt(model.eigenvalues[0]) + rounding
    # Sorted, since the query may return its rows in any order.
    if actual.shape != computed.shape or not np.allclose(
        np.sort(actual, axis=0), np.sort(computed, axis=0), rtol=TOLERANCE, atol=tolerance
    ):
        raise make_not_expressible_error(
            _("run in SQLite, it does not give back the computed scores")
        )
    return ViewContents(sql)


def _can_check_sample(data: FittedData) -> bool:
    """Only in parsing text and excluding rows can SQL differ from the analysis on a few rows."""
    has_stored_numbers = all(
        is_plain(each) and each.has_numeric_affinity and not each.has_text
        for each in (spec.number_format for spec in data.selection.active_specs)
    )
    is_complete = not data.selection.row_exclusions
    return data.analysis.schema.key_is_rowid and has_stored_numbers and is_complete
