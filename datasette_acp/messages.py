"""Messages, which any layer builds and which are translated only when rendered."""

import gettext
import math
import string
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from numbers import Integral, Real
from pathlib import Path
from typing import Any

LANGUAGES = ("en", "fr")
NARROW_SPACE = "\u202f"
# Reports count the axes that reach this percentage, so a smaller share must not print as it.
QUOTED_PERCENT = 80


@dataclass(frozen=True)
class Message:
    text: str
    values: Mapping[str, Any] = field(default_factory=dict)
    plural: str | None = None

    def __str__(self) -> str:
        return get_translator("en").translate(self)


def _(text: str, /, **values: Any) -> Message:
    return Message(text, values)


def ngettext(singular: str, plural: str, count: int, /, **values: Any) -> Message:
    return Message(singular, {"count": int(count), **values}, plural)


class Translator(string.Formatter):
    """Fills a message's fields. Lists become "a, b and c"; `:q` quotes; `:%` is a percentage."""

    def __init__(self, code: str) -> None:
        self.code = code
        self._french = code == "fr"
        self._catalogue = gettext.translation(
            "datasette_acp", Path(__file__).parent / "locale", [code], fallback=True
        )
        separators = {",": NARROW_SPACE, ".": ","} if self._french else {}
        self._digits = {ord(old): new for old, new in {"-": "−", **separators}.items()}

    def __reduce__(self) -> tuple[Any, ...]:
        return get_translator, (self.code,)

    def translate(self, message: Message | str) -> str:
        if isinstance(message, str):
            return message
        if message.plural is None:
            text = self._catalogue.gettext(message.text)
        else:
            text = self._catalogue.ngettext(message.text, message.plural, message.values["count"])
        return self.vformat(text, (), message.values) if "{" in text else text

    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, list | tuple):
            *first, last = [self.format_field(item, format_spec) for item in value] or [""]
            if not first:
                return last
            return self.translate(_("{first} and {last}", first=", ".join(first), last=last))
        if isinstance(value, Message):
            return self.translate(value)
        if format_spec == "q":
            return f"«{NARROW_SPACE}{value}{NARROW_SPACE}»" if self._french else f"“{value}”"
        return self.format_number(value, format_spec) if isinstance(value, Real) else str(value)

    def format_number(self, value: Any, spec: str = "") -> str:
        if value is None or not math.isfinite(value):
            return "–"
        if spec == "%":
            spec = choose_distinct_format(min(value, QUOTED_PERCENT), QUOTED_PERCENT, 1, "f")
            return self.format_number(value, spec) + (f"{NARROW_SPACE}%" if self._french else "%")
        if spec == "p":
            return (
                "<\u00a0" + self.format_number(0.001)
                if value < 0.001
                else self.format_number(value, ".3f")
            )
        if not spec:
            spec = "d" if isinstance(value, Integral) else _choose_number_format(value)
        text = format(value, "," + spec)
        if not text.strip("-0.,"):
            text = text.lstrip("-")
        return text.translate(self._digits)


def choose_distinct_format(value: float, limit: float, precision: int, notation: str) -> str:
    """The shortest format, from `precision` up, that distinguishes `value` from `limit`."""
    specs = [f".{digits}{notation}" for digits in range(precision, precision + 8)]
    return next((spec for spec in specs if format(value, spec) != format(limit, spec)), specs[0])


def _choose_number_format(value: float) -> str:
    return ".0f" if 1e5 <= abs(value) < 1e12 else ".5g"


@cache
def get_translator(code: str) -> Translator:
    return Translator(code)
