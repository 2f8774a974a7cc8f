"""The trajectories of a panel's entities, on the map of the rows."""

import math
from collections.abc import Sequence

from ..analysis.statistics.trajectories import Trajectory
from ..messages import _
from .canvas import LINE_SYMBOL, LegendEntry, Path
from .palette import FOREGROUND, get_colour
from .scatter import Pin, ScatterPlot

ARROWHEAD = "M7 0L-5 5.5V-5.5z"
DOT = "M-1 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0"
MAX_DOTS = 80


def get_trajectory_colour(index: int) -> str:
    return get_colour(index - 1) if index else FOREGROUND


def add_trajectories(plot: ScatterPlot, trajectories: Sequence[Trajectory]) -> list[LegendEntry]:
    """Each one as a line, with a dot for each period and an arrowhead at the last."""
    for index, trajectory in enumerate(trajectories):
        colour = get_trajectory_colour(index)
        plot.add_line(trajectory.coordinates, Path("", "line", colour))
        pixels = [plot.to_pixels(*point) for point in trajectory.coordinates]
        (x0, y0), (x1, y1) = pixels[-2:]
        symbols = [(DOT, "scale(2.6)")] * (len(pixels) - 1)
        symbols.append((ARROWHEAD, f"rotate({math.degrees(math.atan2(y1 - y0, x1 - x0)):.0f})"))
        points = zip(pixels, symbols, trajectory.periods, trajectory.keys, strict=True)
        for position, (shape, transform), period, key in list(points)[
            0 if len(pixels) <= MAX_DOTS else -1 :
        ]:
            path = Path(shape, "area", colour, f"{trajectory.entity} {period}")
            plot.add_pin(
                Pin(position, path, transform, plot.canvas.links.row(key)), 3, is_primary=False
            )
        message = _(
            "A line follows {entity:q} from {first} to {last}.",
            entity=trajectory.entity,
            first=trajectory.periods[0],
            last=trajectory.periods[-1],
        )
        plot.canvas.caption.append(message)
    return list_legend_entries(trajectories)


def list_legend_entries(trajectories: Sequence[Trajectory]) -> list[LegendEntry]:
    return [
        LegendEntry(each.entity, LINE_SYMBOL, "line", get_trajectory_colour(index))
        for index, each in enumerate(trajectories)
    ]
