"""The plugin's configuration, checked when Datasette starts."""

import difflib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from .errors import AcpError
lazy from .options.arguments import parse_options

# One pool and one cache serve the whole instance.
INSTANCE_ONLY = ("cache_mb", "workers")
ZERO_ALLOWED = ("cache_mb", "workers")


def _get_default_worker_count() -> int:
    return min(os.process_cpu_count() or 1, 4)


@dataclass(frozen=True)
class Settings:
    allow_save: Mapping[str, Any] | bool = False
    defaults: Mapping[str, Any] = field(default_factory=dict)
    max_cells: int = 250_000_000
    max_columns: int = 4096
    time_limit_ms: int = 120_000
    cache_mb: int = 2048
    workers: int = field(default_factory=_get_default_worker_count)


def find_setting_error(config: Any, instance_level: bool) -> str | None:
    """The first validation error in one block of plugin configuration, or None."""
    if not isinstance(config, Mapping):
        return "the configuration must be a mapping of settings"
    names = [setting.name for setting in fields(Settings)]
    for name, value in config.items():
        if name not in names:
            matches = difflib.get_close_matches(str(name), names, 1) or names
            return f"unknown setting {name!r}; did you mean {' or '.join(matches)}?"
        if name in INSTANCE_ONLY and not instance_level:
            return f"{name} can only be set for the whole instance"
        if problem := _find_value_error(name, value):
            return f"{name} {problem}"
    return None


def _find_value_error(name: str, value: Any) -> str | None:
    if name == "allow_save":
        return None if isinstance(value, Mapping | bool) else "must be an allow block"
    if name == "defaults":
        if not isinstance(value, Mapping):
            return "must be a mapping of options"
        try:
            parse_options(value)
        except AcpError as error:
            return f"is invalid: {error}"
        return None
    minimum = 0 if name in ZERO_ALLOWED else 1
    return (
        None if type(value) is int and value >= minimum else f"must be an integer from {minimum} up"
    )
