"""The periods of a panel: their text, and their chronological order."""

import re
from collections.abc import Collection
from contextlib import suppress

from .names import split_words

MONTH_NAMES = (
    "jan january janv janvier",
    "feb february fev fevr fevrier",
    "mar march mars",
    "apr april avr avril",
    "may mai",
    "jun june juin",
    "jul july juil juillet",
    "aug august aout",
    "sep sept september septembre",
    "oct october octobre",
    "nov november novembre",
    "dec december decembre",
)
MONTHS = {name: month for month, names in enumerate(MONTH_NAMES, 1) for name in names.split()}
MAX_PERIOD_LENGTH = 60
_YEAR_LAST_DATE = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.]\d{4}")


def build_period_sql(cell: str) -> str:
    """A cell's period as text, or NULL. 1990, 1990.0 and '1990' are the same period."""
    integer = f"cast({cell} as integer)"
    text = f"nullif(substr(trim({cell}), 1, {MAX_PERIOD_LENGTH}), '')"
    return f"iif({cell} = {integer}, cast({integer} as text), {text})"


def sort_periods(periods: Collection[str]) -> list[str]:
    """Earliest first. A date such as 03/04/2020 is read month first unless another rules it out."""
    dates = filter(None, map(_YEAR_LAST_DATE.match, periods))
    is_day_first = any(int(date[1]) > len(MONTH_NAMES) for date in dates)
    return sorted(periods, key=lambda period: (_to_sort_key(period, is_day_first), period))


def _to_sort_key(period: str, is_day_first: bool) -> list[float]:
    """The year, then the month, then any other number in the text."""
    with suppress(ValueError):
        if re.search(r"\d", period):
            return [float(period)]
    words = split_words(period)
    numbers = [word for word in words if word.isdecimal()]
    if is_day_first and _YEAR_LAST_DATE.match(period):
        numbers[:2] = numbers[1::-1]
    years = [number for number in numbers if len(number) == 4][:1]
    if years:
        numbers.remove(years[0])
    months = [MONTHS[word] for word in words if word in MONTHS]
    if months and numbers and not years:
        years = [numbers.pop()]  # as in Jan-20
    return [*map(float, years), *months, *map(float, numbers)]
