"""Variables whose names put them in order, such as wavelengths, years or hours."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ...decomposition import Array
from ...parsing.names import split_words
from ...parsing.periods import MONTHS
from ..result import Analysis

MIN_VARIABLES = 5
MIN_ORDERED_SHARE = 0.75
UNIT_WORDS = {"nm", "cm", "um", "hz", "khz", "wavelength", "wl", "band", "depth", "age", "lag"}
UNIT_WORDS |= {"h", "hr", "hour", "day", "week", "month", "year", "yr", "time", "min", "sec"}
UNIT_WORDS |= {"heure", "jour", "semaine", "mois", "annee"}
# Numbered columns are usually unrelated items, unless neighbours correlate at least this much.
MIN_NEIGHBOUR_CORRELATION = 0.8
MIN_YEAR = 1500
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_CLOCK_TIME = re.compile(r"(\d\d?)[:h](\d\d)\b")
_ISO_DATE = re.compile(r"\d{4}-(?:0[1-9]|1[0-2])(?:-\d\d)?")


@dataclass(frozen=True)
class VariableOrder:
    indices: list[int]  # in Analysis.variables, by increasing position
    positions: Array


def find_variable_order(analysis: Analysis) -> VariableOrder | None:
    """The variables named by one pattern, if they are most of them."""
    names = analysis.variables
    if not analysis.features.has_named_features:
        return None
    by_pattern: dict[str, dict[float, int]] = defaultdict(dict)
    for index, name in enumerate(names):
        if parsed := _parse_position(name):
            by_pattern[parsed[0]][parsed[1]] = index
    pattern, members = max(by_pattern.items(), key=lambda item: len(item[1]), default=("", {}))
    if len(members) < max(MIN_VARIABLES, MIN_ORDERED_SHARE * len(names)):
        return None
    positions = sorted(members)
    order = VariableOrder([members[position] for position in positions], np.array(positions))
    has_unit = not UNIT_WORDS.isdisjoint(split_words(pattern))
    is_year = positions[0] >= MIN_YEAR and not split_words(pattern)
    return order if has_unit or is_year or _are_neighbours_correlated(analysis, order) else None


def _parse_position(name: str) -> tuple[str, float] | None:
    """A name's pattern, which is the text around its number, and that number."""
    if len(words := split_words(name)) == 1 and words[0] in MONTHS:
        return "month", MONTHS[words[0]]
    if match := _CLOCK_TIME.search(name):
        return _CLOCK_TIME.sub(" hour ", name), int(match[1]) + int(match[2]) / 60
    if match := _ISO_DATE.search(name):
        year, month, day = (*map(int, match[0].split("-")), 1)[:3]
        return _ISO_DATE.sub(" day ", name), year + (month - 1 + (day - 1) / 31) / 12
    # The World Bank repeats the number, as in "1990 [YR1990]".
    numbers = set(_NUMBER.findall(name))
    return (_NUMBER.sub(" ", name), float(numbers.pop())) if len(numbers) == 1 else None


def _are_neighbours_correlated(analysis: Analysis, order: VariableOrder) -> bool:
    """More than distant variables do, or else the order has no meaning."""
    correlations = analysis.model.variable_cor[order.indices]
    lag = len(correlations) // 2
    adjacent_cor, lagged_cor = (
        np.median((correlations[n:] * correlations[:-n]).sum(axis=1)) for n in (1, lag)
    )
    return bool(
        adjacent_cor >= MIN_NEIGHBOUR_CORRELATION and 1 - adjacent_cor < (1 - lagged_cor) / 2
    )
