"""Cronbach's alpha for all the variables as one scale, and for each component's items."""

from dataclasses import dataclass

import numpy as np

from ...decomposition import Array, reliability
from ..data import FittedData, cache_statistic
from ..result import Analysis

# A smaller loading does not make a variable an item of a component.
MIN_LOADING = 0.3


@dataclass(frozen=True)
class Scale:
    name: str
    items: Array  # indices of variables
    reliability: reliability.Reliability


@dataclass(frozen=True)
class Scales:
    overall: Scale
    by_component: list[Scale]  # of the rotated components, if there are any


def compute_standardised_loadings(analysis: Analysis) -> Array:
    """Variables × kept components: the rotated pattern or the coordinates, per deviation."""
    model = analysis.model
    if analysis.options.rotate:
        return analysis.rotated_model.rotation.loadings * (model.unit / model.sd)[:, None]
    return model.variable_cor[:, : analysis.components]


def assign_items(loadings: Array) -> Array:
    """The component that each variable loads on most; one past the last if it loads on none."""
    magnitudes = np.abs(loadings)
    is_item = magnitudes.max(axis=1) >= MIN_LOADING
    return np.where(is_item, magnitudes.argmax(axis=1), loadings.shape[1])


def supports_reliability(analysis: Analysis) -> bool:
    """The indicators of a categorical column are not the items of a scale."""
    return analysis.model.column_weights is None


@cache_statistic
def compute_reliability(data: FittedData) -> Scales | None:
    analysis = data.analysis
    if not supports_reliability(analysis) or data.model.moments.is_diagonal:
        return None

    def build_scale(name: str, items: Array) -> Scale:
        correlation = data.model.moments.select(items.tolist()).correlation()
        return Scale(name, items, reliability.compute_reliability(correlation))

    prefix = "rc" if analysis.options.rotate else "pc"
    assignments = assign_items(compute_standardised_loadings(analysis))
    return Scales(
        build_scale("", np.arange(len(assignments))),
        [
            build_scale(f"{prefix}{axis + 1}", np.flatnonzero(assignments == axis))
            for axis in range(analysis.components)
        ],
    )


def compute_shown_reliability(data: FittedData) -> Scales | None:
    """A page shows it on request, and beside a rotation of named variables."""
    is_implied = data.options.rotate and data.analysis.features.has_named_features
    return compute_reliability(data) if is_implied or "reliability" in data.options.extra else None
