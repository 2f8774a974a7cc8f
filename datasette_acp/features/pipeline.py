"""A fitted pipeline: cells → features → scores. It is picklable, and a save records it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..decomposition import Array, Projection
from ..decomposition.imputation import Imputer
from .encoder import NewRow
from .feature_set import FeatureSet


@dataclass(frozen=True, eq=False)
class Pipeline[M: Projection]:
    """`model` is a full Model after a fit, and only its Projection when read from JSON."""

    features: FeatureSet
    model: M
    components: int
    imputer: Imputer | None = None

    def transform(self, rows: Sequence[NewRow]) -> Array:
        """Rows × components, for complete rows given as cells by column name."""
        return self.model.transform(self.features.transform_rows(rows), self.components)

    def flip_axes(self, axes: Iterable[int]) -> Self:
        return replace(self, model=self.model.flipped(axes))

    def to_json(self) -> dict[str, Any]:
        """All that `transform` needs."""
        model = self.model
        return {
            "encoders": self.features.to_json(),
            "variables": self.features.names,
            "mean": model.mean.tolist(),
            "unit": model.unit.tolist(),
            "eigenvalues": model.eigenvalues[: self.components].tolist(),
            "eigenvectors": model.eigenvectors[:, : self.components].T.tolist(),
        }

    @staticmethod
    def from_json(document: Mapping[str, Any]) -> Pipeline[Projection]:
        projection = Projection(
            mean=np.array(document["mean"]),
            unit=np.array(document["unit"]),
            eigenvalues=np.array(document["eigenvalues"]),
            eigenvectors=np.array(document["eigenvectors"]).T,
        )
        features = FeatureSet.from_json(document["encoders"])
        return Pipeline(features, projection, len(projection.eigenvalues))
