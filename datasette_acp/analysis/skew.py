"""Detecting a first axis that a few large values make, which logarithms would correct."""

import numpy as np

from ..errors import Remedy
from ..features.numeric import NumericEncoder
from ..messages import _, ngettext
from ..profiling.validation import AnalysisWarning
from .data import FittedData

# A column with no negative value is right-skewed when its deviation exceeds its mean.
MIN_VARIATION = 1.0
MIN_SKEWED_PERCENT = 50  # of the axis, by contribution
# Rows beyond two deviations make 26% of a normal variable's variance, and 52% of an exponential's.
EXTREME_DEVIATIONS = 2
MIN_EXTREME_PERCENT = 50
MIN_EXTREME_ROWS = 2  # a single one is reported as a dominant row
NAMED_COLUMNS = 3


def detect_skewed_axis(data: FittedData) -> list[AnalysisWarning]:
    model, names = data.model, data.analysis.variables
    skewed = _list_skewed_variables(data)
    contributions = model.variable_contrib[:, 0]
    if contributions[skewed].sum() < MIN_SKEWED_PERCENT:
        return []
    row_count, share = _measure_extreme_rows(data)
    if row_count < MIN_EXTREME_ROWS or share <= MIN_EXTREME_PERCENT:
        return []
    leading = sorted(skewed, key=lambda index: -contributions[index])[:NAMED_COLUMNS]
    details = {
        "extreme": row_count,
        "rows": data.analysis.row_counts.used,
        "share": share,
        "columns": [names[index] for index in leading],
    }
    if len(leading) == NAMED_COLUMNS and len(set(np.sign(model.eigenvectors[leading, 0]))) == 1:
        message = _(
            "Axis 1 mostly measures size: {extreme} of the {rows} rows make {share:%} of it, with "
            "very large values in columns such as {columns:q}.",
            **details,
        )
    else:
        message = _(
            "Axis 1 mostly reflects skew: {extreme} of the {rows} rows make {share:%} of it, with "
            "very large values of {columns:q}.",
            **details,
        )
    return [AnalysisWarning("skewed_axis", message, remedies=(_make_remedy(data, skewed),))]


def _list_skewed_variables(data: FittedData) -> list[int]:
    """From the scan's statistics, so that a table with no such column costs no pass."""
    model, statistics = data.model, data.column_store.statistics
    untransformed = {
        column.name
        for encoder in data.analysis.features.encoders
        if isinstance(encoder, NumericEncoder)
        for column in encoder.columns
        if column.title == column.name
    }
    return [
        index
        for index, name in enumerate(data.analysis.variables)
        if name in untransformed
        and model.sd[index] > MIN_VARIATION * model.mean[index]
        # ln(1 + x) is almost linear for values that are all below 1.
        and (
            statistics[name].minimum > 0
            or statistics[name].minimum == 0 < statistics[name].maximum - 1
        )
    ]


def _measure_extreme_rows(data: FittedData) -> tuple[int, float]:
    """How many fitted rows are extreme on the first axis, and their contribution to it."""
    model, row_count, share = data.model, 0, 0.0
    for batch in data.batches.iter_fitted_batches():
        scores = model.project(data.standardise(batch), 1)
        is_extreme = scores[:, 0] ** 2 > EXTREME_DEVIATIONS**2 * model.inertia[0]
        row_count += int(is_extreme.sum())
        share += float(model.row_contrib(scores, batch.weights)[is_extreme].sum())
    return row_count, share


def _make_remedy(data: FittedData, skewed: list[int]) -> Remedy:
    changes: dict[str, list[str]] = {}
    for name in (data.analysis.variables[index] for index in skewed):
        has_zero = data.column_store.statistics[name].minimum == 0
        changes.setdefault("log1p" if has_zero else "log", []).append(name)
    label = ngettext(
        "Take the logarithm of the {count} skewed column",
        "Take the logarithms of the {count} skewed columns",
        len(skewed),
    )
    return Remedy(label, append=changes)
