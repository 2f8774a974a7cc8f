"""The steps that every peer shares. This also runs on Python 3.14, for connectorx."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from .data import Shape
from .measure import time_once

COMPONENTS = 5


def build_select(shape: Shape, condition: str = "1") -> str:
    columns = [f"cast({c} as real) as {c}" if shape.cells == "text" else c for c in shape.columns]
    return f"select {', '.join(columns)} from {shape.relation} where {shape.where} and {condition}"


def convert_frame(shape: Shape, frame: Any) -> Any:
    if shape.cells == "vector":
        return join_vectors(shape, frame["embedding"])
    return (frame.dropna() if shape.cells == "missing" else frame).to_numpy()


def convert_arrow(shape: Shape, table: Any) -> Any:
    if shape.cells != "vector":
        return convert_frame(shape, table.to_pandas())
    # The BLOBs of a chunk are contiguous in its last buffer.
    chunks = table["embedding"].chunks
    return join_vectors(shape, (c.buffers()[2][: 4 * shape.width * len(c)] for c in chunks))


def join_vectors(shape: Shape, buffers: Iterable[Any]) -> Any:
    return np.frombuffer(bytearray().join(buffers), "<f4").reshape(-1, shape.width)


def fit_scikit_learn(shape: Shape, matrix: Any) -> Any:
    scaled = matrix if shape.cells == "vector" else StandardScaler(copy=False).fit_transform(matrix)
    model = PCA(min(COMPONENTS, shape.width), copy=False)
    return 100 * model.fit(scaled).explained_variance_ratio_


def time_fit(fit: Callable[[], Any]) -> tuple[float, list[float]]:
    """The seconds of one call to `fit`, and the percentages of variance that it returns."""
    percentages = []
    return time_once(lambda: percentages.extend(fit())), list(map(float, percentages))
