"""Each class of SVG element as presentation attributes.

A Content-Security-Policy may forbid inline stylesheets, and a downloaded file can link to none.
"""

from functools import cache

from markupsafe import Markup

_STROKE = {"fill": "none", "stroke": "currentColor"}
_OUTLINE = {"stroke": "#111"}

# Later entries override earlier ones. An entry applies to an element with all its classes.
_ATTRIBUTES: dict[str, dict[str, str | float]] = {
    "text": {"fill": "#1f2937"},
    "text tick": {"fill": "#5b6470"},
    "text faint": {"fill": "#5b6470"},
    "text link": {"fill": "#1f4f9e"},
    "text extra": {"fill": "#00629b", "font-style": "italic"},
    "bold": {"font-weight": 700},
    "label": {
        "stroke": "#fff",
        "stroke-width": 3,
        "stroke-linejoin": "round",
        "paint-order": "stroke",
    },
    "label bold": {"stroke-width": 5},
    "value": {"fill": "#000", "pointer-events": "none"},
    "light": {"fill": "#fff"},
    "grid": {"stroke": "#eef0f3"},
    "frame": {"fill": "none", "stroke": "#c4c9d0"},
    "zero": {"stroke": "#aab0b9", "stroke-dasharray": "4 3"},
    "circle": {"fill": "none", "stroke": "#6b7280"},
    "leader": {"stroke": "#111", "stroke-width": 0.9, "stroke-dasharray": "2 1"},
    "area": {"fill": "currentColor"},
    "band": {"fill": "none", "pointer-events": "all"},
    "line": {**_STROKE, "stroke-width": 1.5},
    "arrow": {**_STROKE, "stroke-width": 1.5},
    "arrow extra": {"stroke-dasharray": "5 3"},
    "limit": {**_STROKE, "stroke-width": 1.2, "stroke-dasharray": "6 3"},
    "dotted": {**_STROKE, "stroke-width": 1.5, "stroke-dasharray": "1.5 3"},
    "interval": {**_STROKE, "stroke-width": 1.1},
    "knots": {**_STROKE, "stroke-width": 5, "stroke-linecap": "round"},
    "dots": {"stroke": "#8b929c", "stroke-width": 2.5, "stroke-linecap": "round"},
    "ellipse": {**_STROKE, "stroke-width": 1.2},
    "cells": {"fill": "none", "shape-rendering": "crispEdges"},
    "marks": {"fill": "currentColor", "fill-opacity": 0.85, "stroke": "#fff", "stroke-width": 0.15},
    "marks translucent": {"fill-opacity": 0.35, "stroke": "none"},
    "named": {**_OUTLINE, "stroke-width": 0.3},
    "poor": {"opacity": 0.35},
    "hollow": {"fill": "#fff", "stroke": "currentColor", "stroke-width": 0.45},
    "centre": {**_OUTLINE, "fill": "currentColor", "stroke-width": 0.3},
    "imputed": {**_OUTLINE, "fill": "none", "stroke-width": 1, "stroke-dasharray": "2 2"},
    "found": {**_OUTLINE, "fill": "none", "stroke-width": 2},
}


@cache
def format_style(classes: str, implied_classes: str = "") -> Markup:
    """The `class` attribute and its presentation attributes, with a leading space."""
    names = {*classes.split(), *implied_classes.split()}
    attributes: dict[str, str | float] = {"class": classes} if classes else {}
    for selector, values in _ATTRIBUTES.items():
        if names.issuperset(selector.split()):
            attributes |= values
    return Markup("").join(Markup(' {}="{}"').format(*item) for item in attributes.items())
