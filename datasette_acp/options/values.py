"""The types of option values, each with its parser."""

import json
import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ..errors import AcpError
from ..messages import Message, _

MAX_CLUSTERS = 50
MAX_LEVELS = 100


@dataclass(frozen=True)
class OptionType:
    parse: Callable[[str], Any]
    expected: Message
    choices: tuple[str, ...] = ()
    labels: Mapping[str, Message] = field(default_factory=dict)  # of the choices, in a form


def make_choice_type(*choices: str, convert: Callable[[str], Any] = str) -> OptionType:
    return OptionType(
        lambda text: convert(choices[choices.index(text.strip().lower())]),
        _("one of {choices}", choices=", ".join(choices)),
        choices,
    )


def make_labelled_type(
    labels: Mapping[str, Message], convert: Callable[[str], Any] = str
) -> OptionType:
    return replace(make_choice_type(*labels, convert=convert), labels=labels)


def _parse_count(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,5}", text.strip()):
        raise ValueError(text)
    return int(text)


def _parse_cluster_count(text: str) -> int | str:
    text = text.strip().lower()
    if text != "auto" and not 2 <= _parse_count(text) <= MAX_CLUSTERS:
        raise ValueError(text)
    return text if text == "auto" else int(text)


def _parse_axis(text: str) -> int | str:
    text = text.strip().lower()
    number = _parse_count(text.removeprefix("rc"))
    return f"rc{number}" if text.startswith("rc") else number


def _parse_boolean(text: str) -> bool:
    return ("0", "1", "false", "true", "off", "on").index(text.strip().lower()) % 2 == 1


def parse_ordinal(text: str) -> tuple[str, list[str]]:
    """The column and the levels of a value of _ordinal."""
    match json.loads(text, parse_int=str, parse_float=str) if text.count("[") < 500 else None:
        case [str(column), *levels] if (
            all(isinstance(level, str) for level in levels)
            and 2 <= len(levels) == len({level.strip().lower() for level in levels}) <= MAX_LEVELS
        ):
            return column, levels
    raise ValueError(text)


def format_ordinal(column: str, levels: Iterable[str]) -> str:
    text = json.dumps([column, *levels], ensure_ascii=False, separators=(",", ":"))
    return text.encode().decode()  # a lone surrogate raises UnicodeEncodeError, a ValueError


def parse_box(text: str) -> tuple[float, float, float, float]:
    """Two opposite corners, x0,y0,x1,y1. The lower one is returned first."""
    x0, y0, x1, y1 = corners = [float(part) for part in text.split(",")]
    if not all(map(math.isfinite, corners)):
        raise ValueError(text)
    return min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)


def format_viewport(box: tuple[float, float, float, float]) -> str:
    """Rounded to a millionth of its size."""
    digits = 6 - math.floor(math.log10(min(box[2] - box[0], box[3] - box[1])))
    return ",".join(str(round(value, digits)) for value in box)


def _validate_viewport(text: str) -> str:
    """Each side must be long enough, and short enough, to divide into pixels in float64."""
    x0, y0, x1, y1 = parse_box(text)
    for low, high in ((x0, x1), (y0, y1)):
        if not max(1e-140, 1e-12 * abs(low)) < high - low < 1e140:
            raise ValueError(text)
    return text


VIEWPORT = OptionType(_validate_viewport, _("the corners of a rectangle: x0,y0,x1,y1"))
ORDINAL = OptionType(
    lambda text: format_ordinal(*parse_ordinal(text)),
    _("a JSON array of a column and at least two distinct levels, from lowest to highest"),
)
TEXT = OptionType(str, _("text"))
COUNT = OptionType(_parse_count, _("a whole number from 1 up"))
AXIS = OptionType(_parse_axis, _("a whole number from 1 up, or a rotated axis such as rc1"))
BOOLEAN = OptionType(_parse_boolean, _("0 or 1"), ("1", "0"))
CLUSTERS = OptionType(
    _parse_cluster_count, _("auto, or a number from 2 to {most}", most=MAX_CLUSTERS)
)


def parse_value(name: str, kind: OptionType, text: str) -> Any:
    try:
        return kind.parse(text)
    except ValueError:
        raise AcpError(
            "bad_option",
            _(
                "{name} must be {expected}, not {value:q}.",
                name=name,
                expected=kind.expected,
                value=text[:60],
            ),
        ) from None
