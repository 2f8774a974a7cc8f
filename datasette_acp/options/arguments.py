"""Options from and to the arguments of a URL, a command or a Python call."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from ..errors import AcpError
from ..messages import _
from . import SPECS, Options, OptionSpec
from .values import parse_value

MAX_REPEATS = 5000


def parse_options(
    arguments: Mapping[str, Any], defaults: Mapping[str, Any] | None = None
) -> Options:
    """Read options named with or without their underscore, over a publisher's defaults."""
    configured, requested = _parse_arguments(defaults or {}), _parse_arguments(arguments)
    # A requested role overrides a default that gives the column another role.
    for role, overridden_role in (
        ("column", "exclude"),
        ("column", "sup_column"),
        ("sup_column", "column"),
        ("categorical", "exclude"),
        ("categorical", "group"),
        ("column", "categorical"),
    ):
        if overridden_role in configured:
            configured[overridden_role] = tuple(
                n for n in configured[overridden_role] if n not in requested.get(role, ())
            )
    if requested.get("column") or requested.get("categorical"):
        configured.pop("vector", None)
    if requested.get("vector"):
        configured.pop("column", None)
        configured.pop("categorical", None)
    return Options(**{n: v for n, v in {**configured, **requested}.items() if v is not None})


def _parse_arguments(arguments: Mapping[str, Any]) -> dict[str, Any]:
    parsed = {}
    for key, values in arguments.items():
        name = key.removeprefix("_")
        if name not in SPECS:
            raise AcpError("bad_option", _("There is no option called {name:q}.", name=key))
        if values is not None:
            parsed[name] = _parse_option(
                name, values if isinstance(values, list | tuple) else [values]
            )
    return parsed


def _parse_option(name: str, values: Iterable[Any]) -> Any:
    spec = SPECS[name]
    texts = [
        json.dumps(value) if isinstance(value, list | tuple) else str(value) for value in values
    ]
    if spec.is_comma_separated:
        texts = [part for text in texts for part in text.split(",")]
    texts = [text for text in texts if text or spec.allows_empty]
    if len(texts) > MAX_REPEATS:
        raise AcpError(
            "bad_option",
            _("_{name} can be given {most} times at most.", name=name, most=MAX_REPEATS),
        )
    parsed = tuple(dict.fromkeys(parse_value(f"_{name}", spec.kind, text) for text in texts))
    if spec.repeats:
        return parsed
    return parsed[-1] if parsed else None


def to_query_pairs(options: Options, defaults: Options | None = None) -> list[tuple[str, str]]:
    """The query-string form of the options that differ from `defaults`, or the built-in ones."""
    defaults, pairs = defaults or Options(), []
    for name, spec in SPECS.items():
        value = getattr(options, name)
        if value != getattr(defaults, name):
            pairs += [(f"_{name}", text) for text in format_option(spec, value) or [""]]
    return pairs


def format_option(spec: OptionSpec, value: Any) -> list[str]:
    """A value as text: one item for each repetition, and none if it is unset."""
    items = (value or ()) if spec.repeats else [value]
    return [
        str(int(item) if isinstance(item, bool) else item) for item in items if item is not None
    ]
