"""Recognising the names of countries, of their subdivisions and of groups of countries."""

import re
import tomllib
import unicodedata
from functools import cache
from importlib.resources import files

from ...parsing.names import split_word_list, split_words

# A name that is not a country's denotes a group if it has one of these words...
GROUP_WORDS = split_word_list(
    "world worldwide global monde mondial total overall ensemble average moyenne countries "
    "economies income revenu dividend oecd ocde eu ue euro eurozone efta aele asean opec "
    "opep brics nafta mercosur cis ussr ida ibrd hipc ldc ldcs lldcs sids developed developing"
)
# ...or consists of a region and its qualifiers.
REGION_WORDS = split_word_list(
    "africa african afrique asia asian asie europe european europeenne americas ameriques oceania "
    "oceanie caribbean caraibes pacific pacifique mediterranean melanesia polynesia baltics eurasia"
)
REGION_QUALIFIERS = split_word_list(
    "north south east west central middle northern southern eastern western southeast southeastern "
    "sub saharan latin america and the of region union all excl excluding who un sdg "
    "nord sud est ouest centrale orientale occidentale australe subsaharienne latine amerique "
    "et de du l la les"
)
GROUP_PATTERN = re.compile(
    r"(north|south|central|latin|northern) america\b.*|amerique (du nord|du sud|centrale|latine).*"
    r"|middle east\b.*|moyen orient\b.*|european union\b.*|union europeenne\b.*|.*small states"
    r"|australia (and )?new zealand|fragile and conflict.*|small island.*|g (7|8|20)|all"
    r"|pays (a|en|les|de l|developpes|emergents)\b.*"
    r"|ea( \d+)+|eea( \d+)*|owid (wrl|afr|asi|eur|eu 27|nam|sam|oce|hic|lic|lmc|umc)"
)
# A residual category holds rows that no other row counts.
RESIDUAL_WORDS = split_word_list("other others rest autre autres reste unspecified unknown nes")
WORLD_BANK_GROUP_CODES = split_word_list(
    "AFE AFW ARB CEB CSS EAP EAR EAS ECA ECS EMU EUU FCS HIC HPC IBD IBT IDA IDB IDX INX LAC LCN "
    "LDC LIC LMC LMY LTE MEA MIC MNA NAC OED OSS PRE PSS PST SAS SSA SSF SST TEA TEC TLA TMN TSA "
    "TSS UMC WLD"
)
# Beside a country's subdivisions, these denote the country or a group of its subdivisions.
NATIONAL_PATTERN = re.compile(
    r"national|nationwide|nation|metropole|all (states|regions|provinces|india)"
    r"|(northeast|midwest|south|west)( region)?"
)


def normalize_name(name: str) -> str:
    """Without case, accents, punctuation or a remark in brackets."""
    name = unicodedata.normalize("NFKC", name).lower()
    return " ".join(split_words(re.sub(r"\(.*?\)|\[.*?\]", "", name)))


@cache
def _load_names(section: str) -> dict[str, frozenset[str]]:
    text = (files() / "geography.toml").read_text(encoding="utf-8")
    return {
        code: frozenset(names.split("|")) for code, names in tomllib.loads(text)[section].items()
    }


@cache
def _get_all_names(section: str) -> frozenset[str]:
    return frozenset().union(*_load_names(section).values())


def is_country(name: str) -> bool:
    """Also in the inverted form of "Korea, Rep."."""
    names = _get_all_names("countries")
    return normalize_name(name) in names or normalize_name(name.partition(",")[0]) in names


def is_subdivision(name: str) -> bool:
    return normalize_name(name) in _get_all_names("subdivisions")


def is_country_group(name: str) -> bool:
    if name.strip() in WORLD_BANK_GROUP_CODES:
        return True
    normalised = normalize_name(name)
    words = {word for word in normalised.split() if not word.isdigit()}
    if is_country(name) or (words & RESIDUAL_WORDS and not normalised.endswith("small states")):
        return False
    names_region = bool(words & REGION_WORDS) and words <= REGION_WORDS | REGION_QUALIFIERS
    return names_region or bool(words & GROUP_WORDS or GROUP_PATTERN.fullmatch(normalised))


def find_subdivisions(names: list[str]) -> tuple[str, list[str]]:
    """The code of the country that most of `names` are subdivisions of, and those names."""
    normalised = {name: normalize_name(name) for name in names}
    matches = {
        code: [name for name in names if normalised[name] in subdivisions]
        for code, subdivisions in _load_names("subdivisions").items()
    }
    return max(matches.items(), key=lambda item: len(item[1]))


def is_national_aggregate(name: str, country_code: str) -> bool:
    normalised = normalize_name(name)
    is_own_name = normalised in _load_names("countries")[country_code]
    return is_own_name or bool(NATIONAL_PATTERN.fullmatch(normalised))


def is_region(name: str, country_code: str) -> bool:
    """Whether it consists of smaller subdivisions, as Bretagne does of departments."""
    return normalize_name(name) in _load_names("regions").get(country_code, ())
