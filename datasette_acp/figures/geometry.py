"""Boxes and segments in the plane."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

type Point = tuple[float, float]
type Box = tuple[float, float, float, float]  # minimum x and y, then maximum x and y


def make_square(x: float, y: float, radius: float) -> Box:
    return x - radius, y - radius, x + radius, y + radius


def inflate_box(box: Box, margin: float) -> Box:
    return box[0] - margin, box[1] - margin, box[2] + margin, box[3] + margin


def contains_point(box: Box, point: Point) -> bool:
    return box[0] <= point[0] <= box[2] and box[1] <= point[1] <= box[3]


def measure_distance(box: Box, point: Point) -> float:
    """0 for a point inside the box."""
    x, y = point
    return math.hypot(max(box[0] - x, x - box[2], 0), max(box[1] - y, y - box[3], 0))


def has_segment_intersection(first: Sequence[Point], second: Sequence[Point]) -> bool:
    def are_separated(line: Sequence[Point], points: Sequence[Point]) -> bool:
        (x0, y0), (x1, y1) = line
        return math.prod((x1 - x0) * (y - y0) - (y1 - y0) * (x - x0) for x, y in points) < 0

    return are_separated(first, second) and are_separated(second, first)


def clip_polyline(points: Sequence[Point], box: Box) -> list[list[Point]]:
    """The parts of a polyline that are inside `box`."""
    parts: list[list[Point]] = []
    for start, end in pairwise(points):
        if segment := _clip_segment(start, end, box):
            if parts and parts[-1][-1] == segment[0]:
                parts[-1].append(segment[1])
            else:
                parts.append(segment)
    return parts


def _clip_segment(start: Point, end: Point, box: Box) -> list[Point]:
    """Empty if the segment is outside `box`."""
    endpoints = [start, end]
    for axis in (0, 1):
        low, high = box[axis], box[axis + 2]
        first, last = endpoints
        if max(first[axis], last[axis]) < low or min(first[axis], last[axis]) > high:
            return []
        for index, point in enumerate((first, last)):
            if (bound := min(max(point[axis], low), high)) != point[axis]:
                fraction = (bound - first[axis]) / (last[axis] - first[axis])
                other = first[1 - axis] + fraction * (last[1 - axis] - first[1 - axis])
                endpoints[index] = (other, bound) if axis else (bound, other)
    return endpoints


def iter_segment_boxes(start: Point, end: Point) -> Iterator[Box]:
    """Boxes that cover a segment, thin enough to follow its slope."""
    (x, y), dx, dy = start, end[0] - start[0], end[1] - start[1]
    step_count = int(min(abs(dx), abs(dy)) / 4) + 1
    dx, dy = dx / step_count, dy / step_count
    left, top = x + min(dx, 0), y + min(dy, 0)
    for _step in range(step_count):
        yield left, top, left + abs(dx), top + abs(dy)
        left, top = left + dx, top + dy
