"""Scoring new observations against a fitted analysis."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import AcpError
from ..features.encoder import NewRow
from ..messages import _
from .data import FittedData
from .scores import RowMetrics, list_score_columns, to_nullable_list

MAX_NEW_ROWS = 1000
FITTED_ONLY = ("contrib", "supplementary", "imputed")


def validate_new_rows(rows: Any) -> None:
    if not (isinstance(rows, list) and rows and all(isinstance(row, dict) for row in rows)):
        raise AcpError(
            "bad_body", _("Send a JSON object whose “rows” is a list of objects, one for each row.")
        )
    if len(rows) > MAX_NEW_ROWS:
        raise AcpError(
            "too_many_rows",
            _("Send {most} rows at most at a time, not {rows}.", most=MAX_NEW_ROWS, rows=len(rows)),
        )


def project_new_rows(data: FittedData, rows: Sequence[NewRow]) -> list[dict[str, Any]]:
    values = data.analysis.features.transform_rows(rows)
    columns = [
        column
        for column in list_score_columns(data.analysis, ("quality", "outliers"))
        if column.measure not in FITTED_ONLY
    ]
    with np.errstate(over="ignore", invalid="ignore"):
        metrics = RowMetrics(data, data.model.standardise(values), None, new_values=values)
        table = zip(
            *(to_nullable_list(column.read_values(metrics)) for column in columns), strict=True
        )
    return [dict(zip((column.name for column in columns), row, strict=True)) for row in table]
