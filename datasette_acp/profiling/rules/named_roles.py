"""Codes, times and coordinates: roles that a column's name and its values both indicate."""

from collections.abc import Iterator, Sequence

from ...parsing.names import is_row_number, split_words
from ...scan.column_store import ColumnStatistics
from ..decisions import Decision
from ..profile import Profile

CODE_WORDS = {"id", "key", "code", "zip", "zipcode", "postcode", "fips", "insee", "rowid"}
CODE_WORDS |= {"uid", "userid", "geoid", "codgeo", "siren", "siret", "isbn"}
# Codes only as a whole name: phone_calls is a count.
CODE_NAMES = {"no.", "n°", "#", "phone", "telephone", "téléphone"}
# R and pandas write their row numbers first, under no heading; sqlite3 calls that column "?".
NO_HEADING = ("", "?")
YEAR_WORDS = {"year", "yr", "fy", "season", "annee", "saison", "millesime"}
YEARS = (1500, 2200)
CALENDAR_NAMES = {
    **dict.fromkeys(["month", "mois"], (1, 12)),
    **dict.fromkeys(["day", "jour"], (0, 31)),
    **dict.fromkeys(["hour", "heure"], (0, 24)),
}
DATE_WORDS = {"date", "datetime", "time", "timestamp", "epoch", "created", "updated", "modified"}
DATE_WORDS |= {"ts", "unix", "unixtime", "horodatage"}
# YYYYMMDD, then seconds, milliseconds, microseconds and nanoseconds from 1973 to 2128.
DATE_RANGES = [(15000101, 22001231), *((1e8 * 1000**k, 5e9 * 1000**k) for k in range(4))]
SPREADSHEET_DAYS = (20_000, 60_000)  # 1954 to 2064
LATITUDE_WORDS = {"latitude", "lat"}
LONGITUDE_WORDS = {"longitude", "long", "lon", "lng"}


def exclude_by_name(profile: Profile) -> Iterator[Decision]:
    for column in profile.default_columns:
        if role := _infer_role(column, profile.dataset.schema.columns):
            yield Decision.from_exclusions([column.name], role)


def _infer_role(column: ColumnStatistics, columns: Sequence[str]) -> str | None:
    """A role that the column's name and its values both point to."""
    name = split_words(column.name)
    if column.is_integer and (column.formats.is_zero_padded or _is_code_name(column.name, columns)):
        return "code"
    if _is_time(name, column):
        return "time"
    for own_words, partner_words, max_magnitude in (
        (LATITUDE_WORDS, LONGITUDE_WORDS, (-90, 90)),
        (LONGITUDE_WORDS, LATITUDE_WORDS, (-180, 360)),
    ):
        if own_words.intersection(name) and column.is_within(*max_magnitude):
            other_words = [word for word in name if word not in own_words]
            if {"latitude", "longitude"}.intersection(name) or any(
                partner_words.intersection(other)
                and [w for w in other if w not in partner_words] == other_words
                for other in map(split_words, columns)
            ):
                return "coordinate"
    return None


def _is_code_name(name: str, columns: Sequence[str]) -> bool:
    return (
        not CODE_WORDS.isdisjoint(split_words(name))
        or split_words(name)[-1:] == ("number",)
        or name.strip().lower() in CODE_NAMES
        or is_row_number(name)
        or (name in NO_HEADING and name == columns[0])
    )


def _is_time(name: tuple[str, ...], column: ColumnStatistics) -> bool:
    if YEAR_WORDS.intersection(name) and column.is_within(*YEARS):
        return True
    if len(name) == 1 and name[0] in CALENDAR_NAMES:
        return column.is_integer and column.is_within(*CALENDAR_NAMES[name[0]])
    if "date" in name and column.is_integer and column.is_within(*SPREADSHEET_DAYS):
        return True
    return bool(DATE_WORDS.intersection(name)) and any(column.is_within(*r) for r in DATE_RANGES)
