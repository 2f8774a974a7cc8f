"""The roles that the column names of a long table indicate, in English and French."""

import re

from ...parsing.names import split_words

# The column's values name what was measured.
MEASURE_WORDS = {"indicator", "indicators", "indic", "indicateur", "variable", "variables"}
MEASURE_WORDS |= {"var", "measure", "mesure", "metric", "series", "serie", "parameter", "param"}
MEASURE_WORDS |= {"parametre", "item", "element", "question", "attribute", "feature", "trait"}
MEASURE_WORDS |= {"characteristic", "pollutant", "polluant", "analyte", "nutrient", "gene"}
MEASURE_WORDS |= {"test", "statistic"}
# The column names the measure, unless another does.
INSTRUMENT_WORDS = {"sensor", "capteur", "channel", "tag"}
# The column's values name who or where was measured.
ENTITY_WORDS = {"country", "countries", "pays", "geo", "area", "region", "state", "county"}
ENTITY_WORDS |= {"city", "ville", "commune", "departement", "district", "province"}
ENTITY_WORDS |= {"municipality", "entity", "location", "station", "site", "plot", "device"}
ENTITY_WORDS |= {"machine", "host", "sample", "respondent", "participant", "patient", "student"}
ENTITY_WORDS |= {"person", "player", "customer", "user", "company", "store", "school", "iso"}
BREAKDOWN_WORDS = {"sex", "sexe", "gender", "age"}
UNIT_WORDS = {"unit", "units", "unite", "currency", "devise"}
TIME_WORDS = {"year", "yr", "annee", "period", "periode", "quarter", "trimestre", "month"}
TIME_WORDS |= {"mois", "week", "day", "jour", "hour", "heure", "date", "datetime", "time"}
TIME_WORDS |= {"timestamp", "ts", "horodatage", "wave"}
# The column describes one observation, and never identifies it.
ANNOTATION_WORDS = {"flag", "flags", "status", "statut", "note", "notes", "footnote"}
ANNOTATION_WORDS |= {"footnotes", "comment", "comments", "source", "quality", "decimals", "mult"}
ANNOTATION_WORDS |= {"multiplier", "powercode"}
CODE_WORDS = {"id", "key", "code", "cd", "iso", "fips", "insee"}
COORDINATE_WORDS = {"latitude", "longitude", "lat", "lon", "lng"}
VALUE_WORDS = {"value", "values", "val", "valeur", "reading", "result", "measurement"}
# 2019, Y2019 (FAO), X2019 (R) and 2019 [YR2019] (the World Bank's DataBank).
_YEAR_HEADER = re.compile(r"\s*(?:yr|[xyf_])?((?:1[89]|20)\d\d)(?:\s*\[YR\d{4}\])?\s*", re.I)


def has_word(name: str, words: set[str]) -> bool:
    return not words.isdisjoint(split_words(name))


def is_measure_name(name: str) -> bool:
    """`Unit of measure` names units, and `sensor_location` an entity."""
    is_other_role = has_word(name, UNIT_WORDS | ENTITY_WORDS)
    return has_word(name, MEASURE_WORDS | INSTRUMENT_WORDS) and not is_other_role


def parse_year_header(name: str) -> int | None:
    return int(match[1]) if (match := _YEAR_HEADER.fullmatch(name)) else None
