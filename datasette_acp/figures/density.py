"""A grid of coloured cells as a few run-length paths, one for each colour."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..analysis.statistics.density import Density
from ..decomposition import Array
from .frame import Frame

SHADE_COUNT = 7
MIN_OPACITY, MAX_OPACITY = 0.25, 0.75


class CellPath(NamedTuple):
    d: str
    colour: str
    opacity: float = 1
    level: int | None = None


class DensityLayer(NamedTuple):
    transform: str
    cell_paths: list[CellPath]


def encode_runs(codes: Array) -> dict[int, str]:
    """For each code from 0, a path to stroke one unit wide. `codes` is by line, then column."""
    width = codes.shape[1]
    changes = np.ones(codes.shape, dtype=bool)
    changes[:, 1:] = codes[:, 1:] != codes[:, :-1]
    starts = np.flatnonzero(changes)
    lengths = np.diff(starts, append=codes.size)
    paths: dict[int, list[str]] = {}
    cursors: dict[int, tuple[int, int]] = {}
    for start, length, code in np.column_stack([starts, lengths, codes.flat[starts]]).tolist():
        if code >= 0:
            (y, x), (cursor_x, cursor_y) = divmod(start, width), cursors.get(code, (0, 0))
            paths.setdefault(code, []).append(f"m{x - cursor_x} {y - cursor_y}h{length}")
            cursors[code] = (x + length, y)
    return {code: "".join(parts) for code, parts in paths.items()}


def build_cell_transform(x: float, y: float, width: float, height: float) -> str:
    """Puts the corner of the first cell at (x, y)."""
    return f"matrix({width:.5g} 0 0 {height:.5g} {x:.2f} {y + height / 2:.2f})"


def build_density_layer(
    frame: Frame, density: Density, codes: Array, styles: Sequence[tuple[str, int | None]]
) -> DensityLayer:
    """Shades follow the logarithm of the count, so that single rows are visible."""
    counts = density.counts
    intensity = np.log(np.maximum(counts, 1)) / np.log(max(counts.max(), 2))
    shades = np.minimum((intensity * SHADE_COUNT).astype(int), SHADE_COUNT - 1)
    cell_paths = []
    for code, d in encode_runs(np.where(counts > 0, codes * SHADE_COUNT + shades, -1).T).items():
        colour, level = styles[code // SHADE_COUNT]
        opacity = MIN_OPACITY + (MAX_OPACITY - MIN_OPACITY) * (code % SHADE_COUNT) / (
            SHADE_COUNT - 1
        )
        cell_paths.append(CellPath(d, colour, round(opacity, 2), level))
    (x, y), (width, height) = density.origin, density.cell_size
    return DensityLayer(
        build_cell_transform(frame.x(x), frame.y(y), width * frame.x.unit, height * frame.y.unit),
        cell_paths,
    )
