"""The summary document, laid out for a terminal."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ..analysis.result import Analysis, Results
from ..messages import Message, Translator, _
from ..parsing.json_objects import format_json_object
from . import sentences
from .json_values import Document
from .remedies import format_for_terminal, reword_for_terminal

MAX_LINES = 40
Table = tuple[Message, Sequence[Message | str], Sequence[Sequence[Any]]]


def render_summary(results: Results, summary: Document, translator: Translator) -> str:
    results = results.localise(translator)
    analysis = results.analysis
    # An adjustment that leaves rows out has the same sentence as its dropped rows.
    notices = [(each.message, each.all_remedies) for each in analysis.adjustments]
    notices += [(each.message, ()) for each in analysis.list_dropped_rows()]
    notices += [(each.message, each.remedies) for each in analysis.warnings]
    lines = [line for item in notices for line in format_for_terminal(*item, translator)]
    notes = [
        *map(translator.translate, sentences.describe_result(results)),
        *dict.fromkeys(lines),
        *filter(
            None, (summary.get(key, {}).get("message") for key in ("adequacy", "keep", "bootstrap"))
        ),
    ]
    tables = [*_iter_main_tables(analysis, summary), *_iter_extra_tables(analysis, summary)]
    parts = [notes, *(_format_table(table, translator) for table in tables if table[2])]
    return "\n\n".join("\n".join(map(escape_control_characters, lines)) for lines in parts)


def escape_control_characters(text: str) -> str:
    """A name from the data must not move the cursor or break a line."""
    return "".join(repr(c)[1:-1] if c < " " or "\x7f" <= c <= "\x9f" else c for c in text)


def _iter_main_tables(analysis: Analysis, summary: Document) -> Iterator[Table]:
    axes = [f"PC{axis + 1}" for axis in range(analysis.components)]
    get_title = analysis.get_title
    excluded_columns = [
        (analysis.describe_column(item["column"]), reword_for_terminal(item["message"]))
        for item in summary["left_out"]
    ]
    yield _("Columns left out"), [], excluded_columns
    yield (
        _("Eigenvalues"),
        [_("Axis"), _("Eigenvalue"), "%", _("Cumulative %")],
        [
            (c["name"].upper(), c["eigenvalue"], c["percent"], c["cumulative_percent"])
            for c in summary["components"]
        ],
    )
    for title, key, features in (
        (_("Correlations with the axes"), "variables", analysis.features),
        (_("Supplementary columns"), "sup_variables", analysis.sup_features),
    ):
        if features.has_named_features:
            rows = [(get_title(variable["name"]), *variable["cor"]) for variable in summary[key]]
            yield title, [_("Variable"), *axes], rows
    active = summary["categories"]
    associations = [(get_title(column["name"]), *column["eta2"]) for column in active]
    yield _("η² of each column"), [_("Column"), *axes], associations
    yield (
        _("Coordinates of the levels"),
        [_("Column"), _("Level"), "n", *axes],
        [
            (get_title(column["name"]), _format_level(level), level["n"], *level["coord"])
            for column in active
            for level in column["levels"]
        ],
    )
    for group in summary["groups"]:
        levels = [(_format_level(level), level["n"], *level["v_test"]) for level in group["levels"]]
        title = _("Categories of {column:q}: v-tests", column=get_title(group["name"]))
        yield title, ["", "n", *axes], levels


def _iter_extra_tables(analysis: Analysis, summary: Document) -> Iterator[Table]:
    shares = [
        (component["name"].upper(), component["percent"], *bounds)
        for component in summary["components"]
        if (bounds := component.get("percent_interval"))
    ]
    yield _("95% intervals of the shares of variance"), [_("Axis"), "%", _("From"), _("To")], shares
    if clusters := summary.get("clusters"):
        rows = [(c["number"], c["n"], _join_labels(c["typical_rows"])) for c in clusters["items"]]
        yield _("Clusters"), [_("Cluster"), "n", _("Typical rows")], rows
    if rotation := summary.get("rotation"):
        names = [f"RC{axis + 1}" for axis in range(len(rotation["variance"]))]
        loadings = [(analysis.get_title(name), *row) for name, row in rotation["loadings"].items()]
        is_oblique = "correlation" in rotation
        title = _("Promax loadings") if is_oblique else _("Varimax loadings")
        yield title, [_("Variable"), *names], loadings
        if is_oblique:
            matrix = [
                (name, *row) for name, row in zip(names, rotation["correlation"], strict=True)
            ]
            yield _("Correlations between the rotated axes"), [_("Axis"), *names], matrix
    if reliability := summary.get("reliability"):
        scales = [
            (
                scale.get("name", "").upper() or _("All variables"),
                len(scale["items"]),
                scale["alpha"],
            )
            for scale in [reliability, *reliability["by_component"]]
        ]
        yield _("Reliability"), ["", _("Items"), "α"], scales
    if description := summary.get("description"):
        extreme_rows = [
            (axis["name"].upper(), _join_labels(axis["low_rows"]), _join_labels(axis["high_rows"]))
            for axis in description
        ]
        yield _("Extreme rows"), [_("Axis"), _("Low end"), _("High end")], extreme_rows
    if outliers := summary.get("outliers"):
        limits = (_("99% limit"), outliers["t2_limit"], outliers["residual_limit"])
        outlier_rows = [(row["label"], row["t2"], row["residual"]) for row in outliers["worst"]]
        yield _("Outliers"), [_("Row"), "T²", _("Residual")], [limits, *outlier_rows]
    if bartlett := summary.get("adequacy", {}).get("bartlett"):
        tests = [(summary["adequacy"]["kmo"], *bartlett.values())]
        yield _("KMO and Bartlett’s test"), ["KMO", "χ²", _("Degrees of freedom"), "p"], tests


def _format_level(level: Document) -> Message | str:
    return _("(missing)") if level["value"] is None else format_json_object(str(level["value"]))


def _join_labels(rows: Iterable[Document]) -> str:
    return "; ".join(row["label"] for row in rows)


def _format_table(table: Table, translator: Translator) -> list[str]:
    title, header, rows = table

    def format_cell(value: Any) -> str:
        if isinstance(value, Message | str):
            return escape_control_characters(translator.translate(value))
        if not isinstance(value, float):
            return translator.format_number(value)
        return translator.format_number(
            value, ".3f" if 5e-4 <= abs(value) < 1e9 or not value else ".1e"
        )

    grid = [[format_cell(value) for value in row] for row in [header, *rows[:MAX_LINES]] if row]
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    aligners = [str.ljust if isinstance(value, Message | str) else str.rjust for value in rows[0]]
    lines = [
        "  ".join(["", *(p(t, w) for p, t, w in zip(aligners, row, widths, strict=True))]).rstrip()
        for row in grid
    ]
    if len(rows) > MAX_LINES:
        truncation_note = _(
            "… and {count} more: --json gives them all.", count=len(rows) - MAX_LINES
        )
        lines.append("  " + translator.translate(truncation_note))
    return [translator.translate(title), *lines]
