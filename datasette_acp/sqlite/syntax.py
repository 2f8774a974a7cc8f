"""Writing SQL text safely: identifiers, literals and parameters."""

import math
import re
from collections.abc import Mapping
from typing import Any

# It imports numpy and pandas if they are installed: start-up and scan workers must not need it.
lazy import sqlite_utils.db

from .connection import RawText

_TOKEN = re.compile(
    r"""'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]|--[^\n]*|/\*.*?(?:\*/|\Z)|:(?P<name>\w+)|;""", re.DOTALL
)


def quote_identifier(name: str) -> str:
    # Re-exporting the name would import sqlite-utils whenever this module is imported.
    return sqlite_utils.db.quote_identifier(name)


def fold_identifier_case(name: str) -> str:
    """SQLite ignores ASCII case only. Every page's permission check calls this: no sqlite-utils."""
    return name.encode(errors="replace").lower().decode()


def format_literal(value: Any) -> str:
    if value is None:
        return "null"
    if isinstance(value, RawText):
        return f"cast(x'{value.hex()}' as text)"
    if isinstance(value, bytes):
        return f"x'{value.hex()}'"
    if isinstance(value, str):
        text = "'" + value.replace("'", "''") + "'"
        return "(" + text.replace("\0", "' || char(0) || '") + ")" if "\0" in text else text
    if isinstance(value, float):
        return repr(float(value)).replace("inf", "9e999") if not math.isnan(value) else "null"
    return str(int(value))


def find_parameter_names(sql: str) -> list[str]:
    return list(dict.fromkeys(token["name"] for token in _TOKEN.finditer(sql) if token["name"]))


def replace_parameters(sql: str, replacements: Mapping[str, str]) -> str:
    return _TOKEN.sub(lambda token: replacements.get(token["name"], token[0]), sql)


def wrap_in_parentheses(sql: str) -> str:
    """A statement or condition in parentheses, even if it ends in a semicolon or a comment."""
    stripped = _TOKEN.sub(lambda token: "" if token[0] == ";" else token[0], sql).strip()
    return f"({stripped}\n)" if "--" in stripped else f"({stripped})"
