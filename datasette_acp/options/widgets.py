"""The form controls that an option's declaration can name. acp_forms.html renders them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from ..messages import Message

type FormName = Literal[
    "options",
    "axes",
    "map",
    "pivot",
    "transpose",
    "comparison",
    "ranking",
    "orientation",
    "clusters",
]
# Choices that depend on the data. report/form.py lists each source's values.
type ChoiceSource = Literal[
    "columns",
    "numbers",
    "vectors",
    "source_columns",
    "colours",
    "axes",
    "kept_axes",
    "ranked_axes",
    "periods",
    "scored_columns",
]


@dataclass(frozen=True, kw_only=True)
class Widget:
    macro: ClassVar[str]

    form: FormName = "options"
    label: Message | None = None  # by default, the option's help
    source: ChoiceSource | None = None
    initial_value: str | None = None  # shown while the option is unset
    requires_sql: bool = False
    # Called with the resolved Options.
    is_relevant: Callable[[Any], bool] = lambda _options: True


@dataclass(frozen=True, kw_only=True)
class Select(Widget):
    macro = "select"

    blank_label: Message | None = None  # of the choice that leaves the option unset
    max_choices: int | None = None  # with more, it is rendered as a text input


@dataclass(frozen=True, kw_only=True)
class TextInput(Widget):
    macro = "text_input"

    placeholder: str = ""


@dataclass(frozen=True, kw_only=True)
class Checkboxes(Widget):
    """One checkbox for each current value, and for each value of `source`."""

    macro = "checkboxes"

    entry_label: Message | None = None  # of a text input that adds a value


@dataclass(frozen=True, kw_only=True)
class HiddenInputs(Widget):
    """Another form sets the values. After an error they are checkboxes, so they can be removed."""

    macro = "hidden_inputs"


@dataclass(frozen=True, kw_only=True)
class ToggleButton(Widget):
    macro = "toggle_button"


@dataclass(frozen=True, kw_only=True)
class ColumnRole(Widget):
    """A checkbox in the row of each column of `source`, in the table of columns."""

    macro = "column_role"

    header: Message
