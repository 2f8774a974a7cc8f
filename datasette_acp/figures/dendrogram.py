"""Ward's tree with its cut, and the inertia that each further cluster gains."""

from ..analysis.statistics.clusters import Partition
from ..analysis.statistics.dendrogram import Dendrogram, compute_dendrogram
from ..messages import _, ngettext
from .canvas import (
    END,
    LINE_SYMBOL,
    MARGIN,
    MIDDLE,
    Canvas,
    Figure,
    LegendEntry,
    Path,
    format_rectangle,
)
from .frame import RIGHT_MARGIN, Frame, Scale, add_tick_label
from .palette import BLUE, FOREGROUND, GREY, LIGHT_BLUE, get_colour, get_shape
from .text import LINE_HEIGHT, measure_width

MAX_NAME_WIDTH = 130
MAX_GAINS = 12


def draw_dendrogram(canvas: Canvas) -> Figure:
    dendrogram = canvas.results[compute_dendrogram]
    partition, count = dendrogram.partition, len(dendrogram.branches)
    canvas.caption.append(
        _(
            "Rows are merged step by step, the most alike first: the further right two branches "
            "join, the more they differ. The bars show what each further cluster would gain."
        )
    )
    _draw_tree(canvas, dendrogram)
    entries = [
        LegendEntry(
            _("Cluster {number}", number=code + 1), get_shape(code), "", get_colour(code), code
        )
        for code in range(partition.count)
    ]
    cut_entry = LegendEntry(
        _("Cut into {count} clusters", count=partition.count), LINE_SYMBOL, "limit", FOREGROUND
    )
    canvas.add_legend([*entries, cut_entry])
    _draw_gains(canvas, partition)
    if not dendrogram.is_complete:
        canvas.caption.append(
            _("Only the last {count} branches are drawn, each with its size.", count=count)
        )
    return canvas.build_figure(_("Dendrogram"))


def _draw_tree(canvas: Canvas, dendrogram: Dendrogram) -> None:
    partition, count = dendrogram.partition, len(dendrogram.branches)
    tree, root = partition.tree, 2 * partition.tree.leaf_count - 2
    first_split = root + 2 - count
    names = _list_leaf_labels(canvas, dendrogram)
    left = (
        MARGIN + min(max(map(measure_width, (name for name, _href in names))), MAX_NAME_WIDTH) + 6
    )
    scale = Scale(0, float(tree.heights[-1]) * 1.02, left, canvas.width - RIGHT_MARGIN)
    step = LINE_HEIGHT if count > 12 else 22
    nodes: dict[int, tuple[float, float, int | None]] = {}  # x, y, cluster
    for line, (branch, (name, href)) in enumerate(zip(dendrogram.branches, names, strict=True)):
        y = MARGIN + step * (line + 0.5)
        nodes[branch.node] = (left, y, int(partition.leaf_clusters[branch.leaves[0]]))
        canvas.texts.append(
            canvas.layout_text(name, left - 6, y, END, max_width=MAX_NAME_WIDTH)._replace(href=href)
        )
    for node in range(first_split, root + 1):
        x = scale(tree.heights[node - tree.leaf_count])
        children = [nodes[child] for child in tree.merges[node - tree.leaf_count]]
        (_x, y0, first), (_x, y1, second) = children
        code = first if first == second else None
        nodes[node] = (x, (y0 + y1) / 2, code)
        canvas.paths += [
            _make_branch(f"M{start:.1f} {y:.1f}H{x:.1f}", child_code)
            for start, y, child_code in children
        ]
        canvas.paths.append(_make_branch(f"M{x:.1f} {y0:.1f}V{y1:.1f}", code))
    bottom = MARGIN + step * count + 4
    last_kept = tree.heights[-partition.count] if partition.count < tree.leaf_count else 0
    x = scale((last_kept + tree.heights[1 - partition.count]) / 2)
    canvas.paths.append(Path(f"M{x:.1f} {MARGIN}V{bottom}", "limit", FOREGROUND))
    ticks = scale.list_ticks(canvas.translator)
    marks = "".join(f"M{x:.1f} {bottom}v4" for x, _text in ticks)
    canvas.paths.append(Path(f"M{left:.1f} {bottom}H{scale.end}{marks}", "frame"))
    for x, text in ticks:
        add_tick_label(canvas, text, x, bottom + 1)
    canvas.add_text(_("Inertia lost by the merge"), (left + scale.end) / 2, bottom + 29, MIDDLE)
    canvas.bottom = bottom + 38


def _make_branch(d: str, code: int | None) -> Path:
    return Path(d, "line", GREY if code is None else get_colour(code), level=code)


def _list_leaf_labels(canvas: Canvas, dendrogram: Dendrogram) -> list[tuple[str, str | None]]:
    """A single row's name and link, or the size of a branch."""
    weights, translator = dendrogram.partition.leaves.weights, canvas.translator
    # Among the sizes of branches, a row's bare number would be read as one more.
    has_sizes = any(len(branch.leaves) > 1 for branch in dendrogram.branches)
    labels: list[tuple[str, str | None]] = []
    for branch in dendrogram.branches:
        row, size = branch.first_row, len(branch.leaves)
        if row is None:
            share = 100 * weights[branch.leaves].sum() / weights.sum()
            labels.append((translator.format_number(share, "%"), None))
        elif size > 1:
            labels.append(
                (translator.translate(ngettext("{count} row", "{count} rows", size)), None)
            )
        else:
            label = (
                _("Row {row:q}", row=row.label) if has_sizes and row.label.isdigit() else row.label
            )
            labels.append((translator.translate(label), canvas.links.row(row.key)))
    return labels


def _draw_gains(canvas: Canvas, partition: Partition) -> None:
    gains, translator = partition.tree.heights[::-1][:MAX_GAINS].tolist(), canvas.translator
    canvas.bottom += 6
    frame = Frame.from_ranges(canvas, (1.4, len(gains) + 1.6), (0, gains[0] * 1.05), height=120)
    ticks = [
        (frame.x(count), translator.format_number(count)) for count in range(2, len(gains) + 2)
    ]
    frame.draw_axes(canvas, [_("Number of clusters"), _("Inertia gained")], ticks)
    width = min(frame.x.unit * 0.76, 60)
    for count, gain in enumerate(gains, 2):
        top = frame.y(gain)
        bar = format_rectangle(frame.x(count) - width / 2, top, width, frame.y.start - top)
        tooltip = _("Going to {count} clusters gains {gain} of inertia.", count=count, gain=gain)
        canvas.paths.append(
            Path(
                bar,
                "area",
                BLUE if count <= partition.count else LIGHT_BLUE,
                translator.translate(tooltip),
            )
        )
