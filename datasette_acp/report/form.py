"""The state of the report's forms, whose fields come from the declarations in options/."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..analysis.result import Analysis, get_axis_numbers, is_plane_rotated
from ..errors import Remedy
from ..messages import Message, _
from ..options import NONE, SPECS, Options
from ..options.arguments import format_option, parse_options, to_query_pairs
from ..options.widgets import ChoiceSource, ColumnRole, FormName, Select, TextInput, Widget
from ..sources.reshaping.wide import MAX_NAMED_VARIABLES

type Choices = dict[str, Message | str]
type Pairs = Iterable[tuple[str, str]]

MAX_AXIS_CHOICES = 50
MAX_REVERSIBLE_AXES = 10
MAX_PIVOT_COLUMNS = 100
# With more columns, the options form may make a URL too long for a proxy.
MAX_SHARED_FORM_COLUMNS = 200
WIDGETS = [(name, widget) for name, spec in SPECS.items() for widget in spec.widgets]
ROLES = {name: widget for name, widget in WIDGETS if isinstance(widget, ColumnRole)}
PLANE_KEYS = {f"_{name}" for name, widget in WIDGETS if widget.form in ("axes", "map")}
RESHAPING_KEYS = {f"_{name}" for name, widget in WIDGETS if widget.form in ("pivot", "transpose")}
SELECTING_OPTIONS = [name for name, spec in SPECS.items() if spec.selects_columns]


@dataclass(frozen=True)
class Field:
    name: str
    label: Message
    widget: Widget
    values: Sequence[str]
    choices: Choices
    form_id: str | None = None  # of the form that submits it, if not the one around it

    @property
    def value(self) -> str:
        return self.values[-1] if self.values else ""


@dataclass(frozen=True)
class Form:
    values: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by option name
    sources: Mapping[ChoiceSource, Choices] = field(default_factory=dict)
    reasons: Mapping[str, Message] = field(default_factory=dict)  # why a column is excluded
    value_labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by option name
    resolved_options: Options | None = None  # None after an error
    has_selection: bool = False  # whether the checkboxes show the active columns

    @classmethod
    def from_analysis(cls, analysis: Analysis, requested: Options) -> Form:
        # An option that was left to a rule stays unset. Roles are resolved, so that a checkbox
        # can override them.
        unresolved = {
            name: getattr(requested, name)
            for name, spec in SPECS.items()
            if spec.display
            or not (spec.repeats or name in SELECTING_OPTIONS or f"_{name}" in RESHAPING_KEYS)
        }
        if is_plane_rotated(requested):
            unresolved["x"], unresolved["y"] = (
                f"rc{number}" for number in get_axis_numbers(requested)
            )
        remedies = [remedy for warning in analysis.warnings for remedy in warning.remedies]
        pairs = to_query_pairs(replace(analysis.options, **unresolved))
        axis_count = min(
            max(analysis.model.rank, 2), max(MAX_AXIS_CHOICES, *get_axis_numbers(requested))
        )
        sources = _list_sources(analysis, axis_count)
        return cls(
            {name: [""] for name in ROLES if not SPECS[name].allows_empty}
            | _group_by_option([*list_offered_pivot(remedies), *pairs]),
            sources,
            {excluded.column: excluded.message for excluded in analysis.excluded_columns},
            {"sup_row": {row.key: row.label for row in analysis.sup_rows}},
            analysis.options,
            has_selection=bool(sources["columns"]),
        )

    @classmethod
    def from_columns(cls, columns: Sequence[str], reasons: Mapping[str, Message]) -> Form:
        """For a source with no analysis. If `reasons` has entries, the other columns are active."""
        column_choices = _make_choices([*columns, *reasons])
        sources: dict[ChoiceSource, Choices] = {
            "source_columns": _make_choices(columns),
            "axes": _make_choices(range(1, MAX_REVERSIBLE_AXES + 1)),
            "columns": column_choices,
            "numbers": column_choices,
            "vectors": column_choices,
            "colours": column_choices,
        }
        active = [name for name in columns if reasons and name not in reasons]
        return cls({"column": active}, sources, reasons, has_selection=bool(reasons))

    def apply_request(self, pairs: Pairs, is_submitted: bool = False) -> Form:
        """The form of a failed request: its `pairs`, over this form's default column roles."""
        requested = _group_by_option(pairs)
        assigned = {
            column
            for name, spec in SPECS.items()
            if spec.is_exclusive
            for column in requested.get(name, ())
        }
        has_selection = is_submitted or any(
            any(requested.get(name, ())) for name in SELECTING_OPTIONS
        )
        defaults = {
            name: [column for column in self.values[name] if column not in assigned]
            for name in ("group", *(() if has_selection else SELECTING_OPTIONS))
            if name in self.values
        }
        values = {**defaults, **requested}
        if not has_selection:
            values |= {name: defaults[name] for name in SELECTING_OPTIONS if name in defaults}
        # A misspelt column needs a row too, or it could never be unchecked.
        requested_columns = [
            column for role in ROLES for column in requested.get(role, ()) if column
        ]
        return replace(
            self,
            values=values,
            sources={**self.sources, "columns": _make_choices([*self.columns, *requested_columns])},
            resolved_options=None,
            has_selection=has_selection or self.has_selection,
        )

    def with_choices(self, source: ChoiceSource, choices: Iterable[str]) -> Form:
        """For a source that comes from the statistics of one page."""
        return replace(self, sources={**self.sources, source: _make_choices(choices)})

    def with_values(self, **values: str | None) -> Form:
        """Show these values of options, in place of the requested ones."""
        return replace(self, values={**self.values, **{n: [v or ""] for n, v in values.items()}})

    @property
    def columns(self) -> list[str]:
        return list(self.sources.get("columns", ()))

    @property
    def can_pivot(self) -> bool:
        """A wider table is not in long format."""
        return 0 < len(self.sources.get("source_columns", ())) <= MAX_PIVOT_COLUMNS

    @property
    def selection_kind(self) -> str:
        """Submitted as _selection, so that a change between columns and a vector is detected."""
        return "vector" if self.get_value("vector") else "columns"

    @property
    def submits_plane(self) -> bool:
        """Whether "Draw" submits this form, which keeps its edits when there are no scripts."""
        return self.resolved_options is not None and len(self.columns) <= MAX_SHARED_FORM_COLUMNS

    @property
    def checksum(self) -> str:
        return _compute_checksum(self.values)

    def get_value(self, name: str) -> str:
        return next(reversed(self.values.get(name, ())), "")

    def list_fields(self, *forms: FormName, can_run_sql: bool = False) -> list[Field]:
        """The fields of these forms that apply, in declaration order, without column roles."""
        fields = [
            self._make_field(name, widget)
            for name, widget in WIDGETS
            if widget.form in forms and name not in ROLES
        ]
        return [each for each in fields if self._is_shown(each, can_run_sql)]

    def list_plane_fields(self, form_id: str | None = None) -> list[Field]:
        return [replace(each, form_id=form_id) for each in self.list_fields("axes", "map")]

    def _make_field(self, name: str, widget: Widget) -> Field:
        spec = SPECS[name]
        values = self.values.get(name) or format_option(spec, getattr(Options(), name))
        values = list(filter(None, values)) or list(filter(None, [widget.initial_value]))
        offered = self.sources.get(widget.source, {}) if widget.source else spec.kind.labels
        labels = self.value_labels.get(name, {})
        # A current value is always a choice, even an invalid one.
        current = {value: labels.get(value, value) for value in values if value not in offered}
        if isinstance(widget, Select) and widget.max_choices and len(offered) > widget.max_choices:
            widget = TextInput(form=widget.form, label=widget.label)
        return Field(name, widget.label or spec.help, widget, values, {**offered, **current})

    def _is_shown(self, candidate: Field, can_run_sql: bool) -> bool:
        widget = candidate.widget
        if self.resolved_options and not widget.is_relevant(self.resolved_options):
            return False
        if isinstance(widget, Select):
            return bool(candidate.choices)
        return bool(candidate.values) or can_run_sql or not widget.requires_sql

    def list_hidden_pairs(self, pairs: Pairs) -> list[tuple[str, str]]:
        """The request's reshaping options, and those of its columns that have no row."""
        listed_columns, role_keys = {"", *self.columns}, {f"_{role}" for role in ROLES}
        return [
            (key, value)
            for key, value in pairs
            if key in RESHAPING_KEYS or (key in role_keys and value not in listed_columns)
        ]

    def iter_column_roles(self) -> Iterator[tuple[str, dict[str, bool]]]:
        """Each column, with the roles that it may take and whether it has them."""
        checked = {
            role: {name for name in self.values.get(role, ()) if name or SPECS[role].allows_empty}
            for role in ROLES
        }
        for name in self.columns:
            yield (
                name,
                {
                    role: name in checked[role]
                    for role, widget in ROLES.items()
                    if name in checked[role] or name in self.sources[widget.source or "columns"]
                },
            )


def _list_sources(analysis: Analysis, axis_count: int) -> dict[ChoiceSource, Choices]:
    is_listed = len(analysis.schema.columns) <= MAX_NAMED_VARIABLES
    options = analysis.options
    rotated = range(1, analysis.components + 1) if options.rotate else ()
    return {
        "columns": _make_choices(analysis.schema.columns if is_listed else ()),
        "numbers": _make_choices(analysis.numeric_columns if is_listed else ()),
        "vectors": _make_choices(analysis.vector_columns),
        "source_columns": _make_choices(analysis.source_columns),
        "colours": {
            "none": NONE,
            "cos2": _("Quality (cos²)"),
            **({"cluster": _("Cluster")} if options.clusters else {}),
            **_make_choices(analysis.colour_columns if is_listed else analysis.groups),
        },
        "axes": _make_choices(range(1, axis_count + 1)) | {f"rc{n}": f"RC{n}" for n in rotated},
        "ranked_axes": _make_choices(range(1, min(axis_count, analysis.model.component_count) + 1)),
        "scored_columns": _make_choices([*options.column, *options.sup_column]),
        "kept_axes": _make_choices(range(1, min(analysis.components, MAX_REVERSIBLE_AXES) + 1)),
    }


def _make_choices(values: Iterable[str | int]) -> Choices:
    return {str(value): str(value) for value in values}


def list_offered_pivot(remedies: Iterable[Remedy]) -> list[tuple[str, str]]:
    """The options of the first remedy that is a pivot, to fill in the pivot's form."""
    pivot_options = next((each.replace for each in remedies if "pivot_column" in each.replace), {})
    return to_query_pairs(parse_options(pivot_options))


def compute_form_checksum(options: Options) -> str:
    """Equal to the `checksum` of the form that submitted `options`, unless it was edited."""
    return _compute_checksum(_group_by_option(to_query_pairs(options)))


def _compute_checksum(values: Mapping[str, Sequence[str]]) -> str:
    names = {name for name, widget in WIDGETS if widget.form == "options"}
    pairs = sorted((name, value) for name in names for value in values.get(name, ()) if value)
    return hashlib.sha256(ascii(pairs).encode()).hexdigest()[:16]


def _group_by_option(pairs: Pairs) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for key, value in pairs:
        if key.startswith("_") and key[1:] in SPECS:
            values.setdefault(key[1:], []).append(value)
    return values
