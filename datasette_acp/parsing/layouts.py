"""How most of a column's formatted numbers are written, which SQL can verify cheaply."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from .number_format import Layout, NumberFormat
from .numbers import GROUPERS


def infer_layout(cells: Iterable[Any], number_format: NumberFormat) -> Layout | tuple[()]:
    """The most common layout among the cells that `number_format` reads as their bare digits."""
    grouper, mark = ".," if number_format.comma else ",."
    pattern = re.compile(
        rf"([^0-9.,+(\-−]*)([0-9]+(?:([{GROUPERS}{grouper}])[0-9]{{3}})*)(?:[{mark}]([0-9]{{1,9}}))?"
        r"([^0-9.,)\-−]*)"
    )
    layouts, groupers = Counter[tuple[str, int, str]](), Counter[str]()
    for cell in cells:
        if isinstance(cell, str) and (match := pattern.fullmatch(cell)):
            prefix, digits, separator, decimals, suffix = match.groups("")
            if (
                number_format.parse(cell)
                == float(f"{digits.replace(separator, '')}.{decimals}")
                > 0
            ):
                layouts[prefix, len(decimals), suffix] += 1
                groupers[separator] += bool(separator)
    if not layouts:
        return ()
    prefix, decimal_count, suffix = layouts.most_common(1)[0][0]
    return prefix, groupers.most_common(1)[0][0], decimal_count, suffix
