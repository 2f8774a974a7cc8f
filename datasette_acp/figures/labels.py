"""Greedy label placement: each label takes the cheapest free position, or is omitted.

A label is nearer to its own marker than to any other, or a leader line joins the two.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from .canvas import Canvas, Path, Text, format_polyline, format_rectangle
from .geometry import (
    Box,
    Point,
    contains_point,
    has_segment_intersection,
    inflate_box,
    iter_segment_boxes,
    make_square,
    measure_distance,
)
from .text import LINE_HEIGHT

CELL_SIZE = 2
DIRECTION_COUNT = 16
LEADER_LENGTHS = (0, 9, 18, 30, 44, 62, 84, 110)
MAX_LABEL_WIDTH = 130
PADDING = 1.5
# Without a leader, every other marker is at least this much further than the label's own.
AMBIGUITY_MARGIN = 3
# With a leader, a label has a cost for each obstacle that reduces its legibility.
PRIMARY_CLEARANCE, LEADER_CLEARANCE = 10, 4
CONFLICT_COST = 25


class OccupancyGrid:
    """Each row of cells is the bits of one integer, so testing a box takes a few ANDs."""

    def __init__(self, height: float) -> None:
        self._rows = [0] * (int(height) // CELL_SIZE + 1)

    def fill_box(self, box: Box) -> None:
        rows, mask = self._locate_cells(box)
        for row in rows:
            self._rows[row] |= mask

    def count_filled_cells(self, box: Box) -> int:
        rows, mask = self._locate_cells(box)
        return sum([(row & mask).bit_count() for row in self._rows[rows.start : rows.stop]])

    def _locate_cells(self, box: Box) -> tuple[range, int]:
        left, top, right, bottom = (int(value) // CELL_SIZE for value in box)
        left = max(left, 0)
        rows = range(max(top, 0), min(max(bottom + 1, 0), len(self._rows)))
        return rows, ((1 << max(right - left + 1, 0)) - 1) << left


@dataclass(frozen=True)
class Label:
    text: str
    anchor: Point  # the centre of its marker
    angle: float  # the preferred direction from the anchor
    offset: float  # the radius of its marker
    css: str = ""
    max_leader_length: float = math.inf
    overlap_cost: float = 0.6  # for each cell of a line or a secondary marker that it covers
    max_width: float = MAX_LABEL_WIDTH


class _Placement(NamedTuple):
    box: Box
    leader: list[Point]


@cache
def _list_candidates(heading: int) -> list[tuple[float, float, float, float]]:
    """The cost, leader length and direction of each position around an anchor, cheapest first."""
    candidates = []
    for direction_index in range(-DIRECTION_COUNT // 2, DIRECTION_COUNT // 2):
        angle = 2 * math.pi * (heading + direction_index) / DIRECTION_COUNT
        for length in LEADER_LENGTHS:
            cost = abs(direction_index) * (1.2 + length / 20) + length * 0.7 + (4 if length else 0)
            candidates.append((cost, float(length), math.cos(angle), math.sin(angle)))
    return sorted(candidates)


class LabelLayout:
    """Add every marker and line before the first label."""

    def __init__(self, canvas: Canvas, bounds: Box) -> None:
        self._canvas, self._bounds = canvas, bounds
        # A label never covers a blocked cell, and covers as few penalised cells as it can.
        self._blocked, self._penalised, self._text_cells = (
            OccupancyGrid(bounds[3]) for _grid in range(3)
        )
        self._markers: set[Point] = set()
        self._primary_markers: set[Point] = set()
        self._leader_segments: list[list[Point]] = []
        self.texts: list[Text] = []
        self.leaders: list[Path] = []
        self.clip_path = ""  # around every label, to cut the lines that pass under it

    def add_markers(self, points: Iterable[Point], radius: float, is_primary: bool) -> None:
        """A label may cover a secondary marker, never a primary one."""
        grid = self._blocked if is_primary else self._penalised
        for point in points:
            grid.fill_box(make_square(*point, radius))
            self._markers.add(point)
            if is_primary:
                self._primary_markers.add(point)

    def add_line(self, points: Sequence[Point], is_blocking: bool) -> None:
        grid = self._blocked if is_blocking else self._penalised
        for start, end in pairwise(points):
            for box in iter_segment_boxes(start, end):
                grid.fill_box(box)

    def add_label(self, label: Label) -> bool:
        """Whether the label fits."""
        css = f"label {label.css}".strip()
        text = self._canvas.layout_text(label.text, 0, 0, css=css, max_width=label.max_width)
        is_visible = text.width and contains_point(self._bounds, label.anchor)
        if not is_visible or (placement := self._find_placement(label, text.width)) is None:
            return False
        box, leader = placement
        left, top, right, _bottom = box
        self._blocked.fill_box(box)
        self._text_cells.fill_box(box)
        self.clip_path += format_rectangle(left, top + 1, right - left, LINE_HEIGHT - 2)
        x, y = round(left + PADDING, 1), round(top + LINE_HEIGHT / 2 + text.y, 1)
        self.texts.append(text._replace(x=x, y=y))
        if leader:
            self.add_line(leader, is_blocking=True)
            self._leader_segments.append(leader)
            self.leaders.append(Path(format_polyline(leader), "leader"))
        return True

    def _find_placement(self, label: Label, text_width: float) -> _Placement | None:
        heading = round(label.angle / (2 * math.pi) * DIRECTION_COUNT)
        best_placement, best_cost = None, math.inf
        for cost, length, dx, dy in _list_candidates(heading):
            if cost >= best_cost:
                break
            box, leader = placement = _build_placement(label, text_width, length, dx, dy)
            if length > label.max_leader_length or not self._is_free(box):
                continue
            cost += label.overlap_cost * self._penalised.count_filled_cells(box)
            if cost >= best_cost:
                continue
            if leader:
                if any(map(self._text_cells.count_filled_cells, iter_segment_boxes(*leader))):
                    continue
                cost += CONFLICT_COST * self._count_conflicts(label.anchor, placement)
            elif not self._is_nearest(label.anchor, box):
                continue
            if cost < best_cost:
                best_placement, best_cost = placement, cost
        return best_placement

    def _is_free(self, box: Box) -> bool:
        is_inside = contains_point(self._bounds, box[:2]) and contains_point(self._bounds, box[2:])
        return is_inside and not self._blocked.count_filled_cells(box)

    def _is_nearest(self, anchor: Point, box: Box) -> bool:
        distance = measure_distance(box, anchor) + AMBIGUITY_MARGIN
        return not _count_markers_within(self._markers, box, distance, anchor)

    def _count_conflicts(self, anchor: Point, placement: _Placement) -> int:
        """Crossed leaders, and other primary markers on the leader or too near the label."""
        (x, y), (box, leader), markers = anchor, placement, self._primary_markers
        length = math.dist(anchor, leader[1])
        dx, dy = (leader[1][0] - x) / length, (leader[1][1] - y) / length
        count = sum(
            1 < (px - x) * dx + (py - y) * dy < length
            and abs((px - x) * dy - (py - y) * dx) < LEADER_CLEARANCE
            for px, py in markers
        )
        count += sum(has_segment_intersection(leader, other) for other in self._leader_segments)
        count += _count_markers_within(markers, box, PRIMARY_CLEARANCE, anchor)
        has_nearer_marker = _count_markers_within(markers, box, length, anchor) > 0
        return count + has_nearer_marker


def _count_markers_within(markers: set[Point], box: Box, distance: float, anchor: Point) -> int:
    """Those at `anchor` do not count."""
    left, top, right, bottom = inflate_box(box, distance)
    return sum(
        measure_distance(box, (x, y)) < distance
        for x, y in markers
        if top < y < bottom and left < x < right and math.dist((x, y), anchor) > 0.5
    )


def _build_placement(
    label: Label, text_width: float, leader_length: float, dx: float, dy: float
) -> _Placement:
    """The box touches the end of the leader with the side or corner that faces the anchor."""
    (x, y), half_width, half_height = label.anchor, text_width / 2 + PADDING, LINE_HEIGHT / 2
    norm = max(abs(dx), abs(dy))
    distance = (label.offset + CELL_SIZE) / norm + leader_length
    end = (x + dx * distance, y + dy * distance)
    cx, cy = end[0] + half_width * dx / norm, end[1] + half_height * dy / norm
    leader = [(x + dx * label.offset, y + dy * label.offset), end] if leader_length else []
    return _Placement(
        (cx - half_width, cy - half_height, cx + half_width, cy + half_height), leader
    )
