"""The sentences under a map of the rows."""

from ..analysis.statistics.plane import Plane
from ..messages import Message, _, ngettext
from .canvas import Canvas
from .frame import describe_oblique_plane
from .marks import PARTIAL_LABEL_COUNT, describe_density
from .viewport import describe_viewport


def has_numeric_labels(canvas: Canvas, plane: Plane) -> bool:
    """Whether the rows have no name but a number."""
    names = plane.scatter.names[:PARTIAL_LABEL_COUNT]
    return canvas.analysis.options.row_label is None and all(row.label.isdigit() for row in names)


def describe_map(canvas: Canvas, plane: Plane, label_count: int) -> list[Message]:
    scatter, analysis = plane.scatter, canvas.analysis
    if plane.viewport:
        caption = describe_viewport(scatter, analysis.row_counts.scored)
    else:
        caption = describe_density(scatter)
    if scatter.density and plane.colouring.levels:
        caption.append(_("A cell takes the colour of its commonest group."))
    if scatter.has_level_samples:
        caption.append(
            _("Groups that this would hide have a sample of their rows among the points.")
        )
    if 0 < label_count < scatter.count:
        caption.append(
            _("The points in view that contribute most to this plane are labelled.")
            if plane.viewport
            else _("The rows that contribute most to this plane are labelled.")
        )
        if scatter.entities is not None:
            caption.append(_("No name is labelled for more than one period."))
    if label_count and has_numeric_labels(canvas, plane):
        caption.append(
            _("A number is a row's key in the table.")
            if analysis.schema.key or analysis.schema.row_locator
            else _("A number is a row's position in the results.")
        )
    caption += describe_oblique_plane(canvas)
    if analysis.model.rank == 1:
        caption.append(_("The data has a single dimension, so every row lies on one line."))
    if canvas.options.find and not canvas.highlights:
        caption.append(_describe_matches(plane, canvas.options.find.strip()))
    return caption


def _describe_matches(plane: Plane, text: str) -> Message:
    count = plane.match_count
    if not count:
        return _("No row on the map matches {text:q}.", text=text)
    if plane.trajectories and count > 1:
        return _("{count} rows match {text:q}.", count=count, text=text)
    if count > len(plane.found_rowids):
        return _(
            "{count} rows match {text:q}, and {ringed} of them are ringed.",
            count=count,
            text=text,
            ringed=len(plane.found_rowids),
        )
    return ngettext(
        "{count} row matches {text:q} and is ringed.",
        "{count} rows match {text:q} and are ringed.",
        count,
        text=text,
    )
