"""Every analysis option, declared once for URLs, the forms, the CLI, Python and the docs."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

from ..messages import LANGUAGES, Message, _
from .values import (
    AXIS,
    BOOLEAN,
    CLUSTERS,
    COUNT,
    ORDINAL,
    TEXT,
    VIEWPORT,
    OptionType,
    make_choice_type,
    make_labelled_type,
)
from .widgets import Checkboxes, ColumnRole, HiddenInputs, Select, TextInput, ToggleButton, Widget

EXTRAS = (
    "matrices",
    "adequacy",
    "description",
    "outliers",
    "ellipses",
    "quality",
    "rank",
    "reliability",
    "bootstrap",
    "spectrum",
    "plane",
    "recall",
)
AUTOMATIC, NONE = _("Automatic"), _("None")


@dataclass(frozen=True)
class OptionSpec:
    kind: OptionType
    help: Message
    widgets: tuple[Widget, ...]  # none for an option that only links set
    repeats: bool = False
    # Options that only change what is shown leave the fitted analysis reusable.
    display: bool = False
    # If no such option is set, the rules select the active columns.
    selects_columns: bool = False
    is_exclusive: bool = False  # a column is named by at most one exclusive option
    allows_empty: bool = False  # otherwise an empty value, as from a blank field, means "not set"
    is_comma_separated: bool = False


def _define_option(
    kind: OptionType,
    help: Message,
    default: Any = None,
    *,
    widget: Widget | None = None,
    page_widget: Widget | None = None,
    **flags: bool,
) -> Any:
    """`page_widget` repeats the option in the form of one page. `flags` are those of OptionSpec."""
    spec = OptionSpec(kind, help, tuple(filter(None, [widget, page_widget])), **flags)
    return field(default=default, metadata={"spec": spec})


@dataclass(frozen=True)
class Options:
    column: tuple[str, ...] = _define_option(
        TEXT,
        _("Columns analysed"),
        (),
        selects_columns=True,
        allows_empty=True,  # a column's name may be empty
        repeats=True,
        is_exclusive=True,
        widget=ColumnRole(header=_("Analyse"), source="numbers"),
    )
    exclude: tuple[str, ...] = _define_option(
        TEXT, _("Columns to leave out"), (), repeats=True, is_exclusive=True, widget=Checkboxes()
    )
    categorical: tuple[str, ...] = _define_option(
        TEXT,
        _("Categorical columns analysed"),
        (),
        selects_columns=True,
        repeats=True,
        is_exclusive=True,
        widget=ColumnRole(header=_("Analyse as a category"), source="columns"),
    )
    vector: str | None = _define_option(
        TEXT,
        _("Column of vectors"),
        selects_columns=True,
        widget=Select(source="vectors", blank_label=NONE),
    )
    scale: bool | None = _define_option(
        replace(BOOLEAN, labels={"1": _("Standardise"), "0": _("Only centre")}),
        _("Scaling"),
        widget=Select(blank_label=AUTOMATIC),
    )
    ddof: int = _define_option(
        make_labelled_type({"0": _("n, as FactoMineR"), "1": _("n − 1, as scikit-learn")}, int),
        _("Variance divisor"),
        0,
        widget=Select(),
    )
    components: int | None = _define_option(
        COUNT, _("Components kept"), widget=TextInput(placeholder="5")
    )
    missing: str = _define_option(
        make_labelled_type(
            {
                "drop": _("Leave them out"),
                "mean": _("Fill with the mean"),
                "iterative": _("Fill by iterative PCA"),
            }
        ),
        _("Rows with missing values"),
        "drop",
        widget=Select(),
    )
    decimal: str | None = _define_option(
        make_labelled_type({"point": _("Point: 1.5"), "comma": _("Comma: 1,5")}),
        _("Decimal mark in text"),
        widget=Select(blank_label=AUTOMATIC),
    )
    na_value: tuple[str, ...] = _define_option(
        TEXT,
        _("Also read as missing"),
        (),
        repeats=True,
        widget=Checkboxes(entry_label=_("Also read as missing")),
    )
    ordinal: tuple[str, ...] = _define_option(
        ORDINAL, _("Ordered answers"), (), repeats=True, widget=HiddenInputs()
    )
    disable: tuple[str, ...] = _define_option(
        TEXT, _("Adjustments to undo"), (), repeats=True, widget=Checkboxes()
    )
    log: tuple[str, ...] = _define_option(
        TEXT,
        _("Take the logarithm of"),
        (),
        repeats=True,
        widget=ColumnRole(header=_("Logarithm"), source="numbers"),
    )
    log1p: tuple[str, ...] = _define_option(
        TEXT,
        _("Take ln(1 + x) of"),
        (),
        repeats=True,
        widget=ColumnRole(header=_("ln(1 + x)"), source="numbers"),
    )
    weight: str | None = _define_option(
        TEXT, _("Row weights"), is_exclusive=True, widget=Select(source="numbers", blank_label=NONE)
    )
    sup_column: tuple[str, ...] = _define_option(
        TEXT,
        _("Supplementary columns"),
        (),
        repeats=True,
        is_exclusive=True,
        widget=ColumnRole(header=_("Supplementary"), source="numbers"),
    )
    group: tuple[str, ...] | None = _define_option(
        TEXT,
        _("Supplementary categories"),
        repeats=True,
        is_exclusive=True,
        widget=ColumnRole(header=_("Category"), source="columns"),
    )
    sup_row: tuple[str, ...] = _define_option(
        TEXT,
        _("Supplementary rows"),
        (),
        repeats=True,
        widget=Checkboxes(entry_label=_("Set a row aside, by name or key")),
    )
    sup_where: str | None = _define_option(
        TEXT, _("Supplementary rows, by SQL condition"), widget=TextInput(requires_sql=True)
    )
    row_label: str | None = _define_option(
        TEXT, _("Column that names a row"), widget=Select(source="columns", blank_label=AUTOMATIC)
    )
    time: str | None = _define_option(
        TEXT, _("Time column"), widget=Select(source="columns", blank_label=AUTOMATIC)
    )
    fit_period: tuple[str, ...] = _define_option(
        TEXT, _("Periods to fit on"), (), repeats=True, widget=Checkboxes()
    )
    orient: str | None = _define_option(
        TEXT,
        _("Scores rise with"),
        widget=Select(source="numbers", blank_label=AUTOMATIC),
        page_widget=Select(form="orientation", source="scored_columns", blank_label=AUTOMATIC),
    )
    flip: tuple[int, ...] = _define_option(
        COUNT, _("Axes to reverse"), (), repeats=True, widget=Checkboxes(source="kept_axes")
    )
    clusters: int | str | None = _define_option(
        CLUSTERS,
        _("Clusters"),
        widget=TextInput(placeholder="auto, 2, 3…"),
        page_widget=TextInput(form="clusters", label=_("Number of clusters"), initial_value="auto"),
    )
    rotate: str | None = _define_option(
        make_labelled_type({"varimax": _("Varimax"), "promax": _("Promax")}),
        _("Rotation"),
        widget=Select(blank_label=NONE),
    )
    pivot_index: tuple[str, ...] = _define_option(
        TEXT,
        _("One row for each"),
        (),
        repeats=True,
        widget=Checkboxes(form="pivot", source="source_columns"),
    )
    pivot_column: str | None = _define_option(
        TEXT,
        _("One variable for each"),
        widget=Select(form="pivot", source="source_columns", blank_label=NONE),
    )
    pivot_value: str | None = _define_option(
        TEXT,
        _("Values from"),
        widget=Select(form="pivot", source="source_columns", blank_label=NONE),
    )
    pivot_aggregate: str | None = _define_option(
        make_labelled_type({"mean": _("Mean"), "sum": _("Sum"), "count": _("Count")}),
        _("Combine duplicate pairs"),
        widget=Select(form="pivot", blank_label=_("Refuse them")),
    )
    transpose: bool | None = _define_option(
        BOOLEAN, _("Swap rows and columns"), widget=ToggleButton(form="transpose")
    )
    x: int | str = _define_option(
        AXIS, _("Horizontal axis"), 1, display=True, widget=Select(form="axes", source="axes")
    )
    y: int | str = _define_option(
        AXIS, _("Vertical axis"), 2, display=True, widget=Select(form="axes", source="axes")
    )
    viewport: str | None = _define_option(VIEWPORT, _("Region of the map"), display=True)
    color: str | None = _define_option(
        TEXT,
        _("Colour by"),
        display=True,
        widget=Select(form="map", source="colours", blank_label=AUTOMATIC),
    )
    ellipse: str = _define_option(
        make_labelled_type(
            {
                "concentration": _("Around 95% of the rows"),
                "confidence": _("Around the mean (95%)"),
                "none": NONE,
            }
        ),
        _("Ellipses"),
        "concentration",
        display=True,
        widget=Select(
            form="map",
            is_relevant=lambda options: bool(
                options.group or options.categorical or options.clusters
            ),
        ),
    )
    find: str | None = _define_option(
        TEXT, _("Find a row by name"), display=True, widget=TextInput(form="map")
    )
    compare: str | None = _define_option(
        TEXT,
        _("Compare with a row, by name or key"),
        display=True,
        widget=TextInput(form="comparison"),
    )
    axis: int = _define_option(
        COUNT,
        _("Axis to rank by"),
        1,
        display=True,
        widget=Select(form="ranking", source="ranked_axes", label=_("Axis")),
    )
    period: str | None = _define_option(
        TEXT,
        _("Period"),
        display=True,
        widget=Select(form="ranking", source="periods", max_choices=400),
    )
    page: int = _define_option(COUNT, _("Page of the ranking"), 1, display=True)
    extra: tuple[str, ...] = _define_option(
        make_choice_type(*EXTRAS),
        _("Extra results"),
        (),
        repeats=True,
        display=True,
        is_comma_separated=True,
    )
    lang: str | None = _define_option(make_choice_type(*LANGUAGES), _("Language"), display=True)

    def drop_display_options(self) -> Options:
        defaults = Options()
        return replace(
            self, **{n: getattr(defaults, n) for n, spec in SPECS.items() if spec.display}
        )


SPECS: dict[str, OptionSpec] = {option.name: option.metadata["spec"] for option in fields(Options)}
