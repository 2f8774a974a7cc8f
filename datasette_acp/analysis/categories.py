"""Where the active levels lie on the axes. All of it follows from the model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..decomposition import Array, Model
from ..decomposition.indicators import compute_corrected_percent
from ..decomposition.model import compute_squared_norms
from ..decomposition.rotation import RotatedModel
from ..features.feature_set import FeatureSet


@dataclass(frozen=True, eq=False)
class ActiveCategories:
    """Arrays are features × axes, so a level has its feature's index. Other rows are unused."""

    model: Model
    features: FeatureSet

    @cached_property
    def mean_scores(self) -> Array:
        """The mean score of each level's rows: cov(indicator, score) / share."""
        model = self.model
        odds = (1 - self._shares) / self._shares
        return model.variable_cor * np.sqrt(odds[:, None] * model.inertia)

    @cached_property
    def _shares(self) -> Array:
        shares, indices = np.ones(len(self.model.mean)), list(self.features.levels)
        shares[indices] = self.model.mean[indices]
        return shares

    @cached_property
    def coord(self) -> Array:
        if self.features.method == "mca":
            return self.mean_scores / np.sqrt(self.model.inertia)
        return self.mean_scores

    @cached_property
    def cos2(self) -> Array:
        model = self.model
        if self.features.method == "mca":
            return model.variable_cos2
        centres = model.moments.covariance() / model.unit / self._shares[:, None]
        return model.row_cos2(self.mean_scores, compute_squared_norms(centres))

    @property
    def contrib(self) -> Array:
        return self.model.variable_contrib

    @cached_property
    def v_test(self) -> Array:
        return self.model.variable_cor * np.sqrt(self.model.moments.count - 1)

    @cached_property
    def associations(self) -> Array:
        """`features.column_names` × axes: r² for a numeric column, η² for a categorical one."""
        model, indices = self.model, list(self.features.levels)
        terms = model.variable_cos2.copy()
        terms[indices] *= 1 - model.mean[indices, None]
        return np.minimum(self.features.sum_by_column(terms), 1)

    @cached_property
    def eta2(self) -> dict[str, Array]:
        rows = dict(zip(self.features.column_names, self.associations, strict=True))
        return {name: rows[name] for name in self.features.level_indices}

    @cached_property
    def corrected_percent(self) -> Array | None:
        """None unless this is an unrotated MCA whose columns are associated at all."""
        if self.features.method != "mca" or isinstance(self.model, RotatedModel):
            return None
        column_count = len(self.features.column_names)
        percent = compute_corrected_percent(self.model.eigenvalues, column_count)
        return percent if percent.any() else None
