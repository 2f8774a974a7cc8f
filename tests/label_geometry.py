"""Which marker each label of a served figure seems to name, from its geometry alone."""

import numpy as np
from svg_reading import parse_numbers

ASCENT, DESCENT = 11, 3
MAX_MARKER_RADIUS = 10
MAX_LEADER_GAP = 3
TOLERANCE = 0.6


def list_markers(figure):
    """The name and position of each row's mark and of each pin."""
    links = [link for group in figure.find_by_class("marks") for link in group]
    markers = [(link, [float(link[1].get(axis)) for axis in "xy"]) for link in links]
    markers += [(pin, parse_numbers(pin.get("transform"))) for pin in figure.find_by_class("pin")]
    return [(element[0].text.split("\n")[0], position) for element, position in markers]


def list_labels(figure):
    """The full text and box of each label. A shortened one is in a group, after its title."""
    labels = []
    for element in figure.find_by_class("labels")[0]:
        if not element.tag.endswith("path"):
            title, text = element if len(element) else (element, element)
            x, y, width = (float(text.get(name)) for name in ("x", "y", "textLength"))
            labels.append((title.text, np.array([[x, y - ASCENT], [x + width, y + DESCENT]])))
    return labels


def measure_distances(box, points):
    return np.linalg.norm(points - np.clip(points, *box), axis=-1)


def is_joined(box, position, leaders):
    """Whether a leader starts at this marker, points away from it, and ends at this box."""
    for start, end in leaders:
        (dx, dy), (ex, ey) = start - position, (end - start) / np.linalg.norm(end - start)
        starts_at_marker = np.hypot(dx, dy) < MAX_MARKER_RADIUS and abs(dx * ey - dy * ex) < 0.1
        if starts_at_marker and measure_distances(box, end) < MAX_LEADER_GAP:
            return True
    return False


def find_ambiguous_labels(figure):
    """Labels that are neither nearest to a marker of their name, nor joined to one."""
    names, positions = map(np.array, zip(*list_markers(figure), strict=True))
    leaders = [parse_numbers(e.get("d")).reshape(2, 2) for e in figure.find_by_class("leader")]
    ambiguous = []
    for text, box in list_labels(figure):
        is_own, distances = names == text, measure_distances(box, positions)
        assert is_own.any(), text
        is_nearest = distances[is_own].min() <= distances.min() + TOLERANCE
        if not is_nearest and not any(is_joined(box, each, leaders) for each in positions[is_own]):
            ambiguous.append(text)
    return ambiguous
