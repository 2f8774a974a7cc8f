"""Integers that number places, periods, subjects or experimental units."""

import re
from collections.abc import Iterator

from ...messages import ngettext
from ...parsing.names import split_word_list, split_words
from ...scan.column_store import ColumnStatistics
from ..decisions import Adjustment, Decision
from ..profile import Profile
from .named_roles import YEARS

# Only as a whole name, or with a word for "number": plot_area is a measurement.
CODE_NAMES = split_word_list(
    "reg dep dept region departement department commune canton arrondissement epci iris district "
    "county province municipality tract ward precinct subject subj participant patient respondent "
    "household individual site station plot subplot transect quadrat block replicate batch plate "
    "cluster stratum strata psu bib rownames rowname seqn serial sujet individu menage parcelle "
    "placette bloc dossard matricule rep"
)
# These are codes only with a word for "number".
NUMBERED_NAMES = split_word_list(
    "row record case sample trial run order ticket item invoice receipt account customer"
)
PERIOD_NAMES = split_word_list("period periode timeperiod time wave vintage cohort edition")
NUMBER_WORDS = frozenset(["no", "nr", "num", "numero", "nbr"])
NUMBER_SIGN = re.compile(r"#|\b[Nn][°º]|№")


def exclude_codes(profile: Profile) -> Iterator[Decision]:
    names = [
        column.name
        for column in profile.default_columns
        if column.is_integer and column.minimum >= 0 and column.maximum > 1 and _is_code(column)
    ]
    if names:
        message = ngettext(
            "{columns:q} holds codes, not measurements, and was left out.",
            "{columns:q} hold codes, not measurements, and were left out.",
            len(names),
            columns=names,
        )
        yield Decision.from_exclusions(
            names, "code", Adjustment.from_columns("codes", names, message)
        )


def _is_code(column: ColumnStatistics) -> bool:
    words = split_words(NUMBER_SIGN.sub(" no", column.name))
    if "".join(words) in PERIOD_NAMES:
        return column.is_within(*YEARS)
    if len(words) == 2 and not NUMBER_WORDS.isdisjoint(words):
        return not (CODE_NAMES | NUMBERED_NAMES).isdisjoint(words)
    return "".join(words) in CODE_NAMES
