"""`_orient`: the direction of each axis, fixed by a column."""

from dataclasses import replace

import numpy as np

from ..decomposition import Array, Moments
from ..decomposition.rotation import MIN_ORIENTING_CORRELATION
from ..errors import AcpError
from ..messages import _
from .data import FittedData


def orient_axes(data: FittedData, column: str) -> FittedData:
    """Each axis rises with `column` over the fitted rows, or falls if `_flip` names it."""
    model, count = data.model, data.components
    if column in data.analysis.variables:
        correlations = model.variable_cor[data.analysis.variables.index(column)]
        covariances = correlations[:count] * np.sqrt(model.eigenvalues[:count])
    else:
        covariances = _compute_covariances(data, column)
        correlations = covariances / np.sqrt(model.inertia)
    is_flipped = np.isin(np.arange(len(correlations)) + 1, data.options.flip)
    is_reversed = np.where(is_flipped, correlations, -correlations) > MIN_ORIENTING_CORRELATION
    pipeline = data.analysis.pipeline.flip_axes(np.flatnonzero(is_reversed).tolist())
    direction = model.eigenvectors[:, :count] @ covariances[:count]
    analysis = replace(data.analysis, pipeline=pipeline, orient_covariances=direction)
    return replace(data, analysis=analysis, cache={})


def _compute_covariances(data: FittedData, column: str) -> Array:
    """Of the standardised column with each axis, at a cost linear in the variables."""
    model, parts = data.model, []
    products, sums = np.zeros((2, len(model.mean)))
    origin = None
    for batch in data.batches.iter_fitted_batches():
        batch = batch.filter_rows(~np.isnan(data.read_column(batch, column)))
        if len(batch):
            values = data.read_column(batch, column)
            origin = values[0] if origin is None else origin
            weights = np.ones(len(batch)) if batch.weights is None else batch.weights
            standardised = data.standardise(batch)
            products += (weights * (values - origin)) @ standardised
            sums += weights @ standardised
            parts.append(Moments.of((values - origin)[:, None], batch.weights))
    moments = Moments.merge_all(parts)
    if moments is None or moments.find_constant_columns().any():
        message = _(
            "Column {column:q} cannot orient the axes: it does not vary over the rows fitted.",
            column=column,
        )
        raise AcpError("bad_option", message)
    covariances = (products - moments.mean[0] * sums) / moments.weight @ model.eigenvectors
    return covariances / np.sqrt(moments.variance()[0])
