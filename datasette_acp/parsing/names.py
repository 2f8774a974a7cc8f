"""Column names as words."""

import re
import unicodedata
from functools import lru_cache

# What sqlite3, sqlite-utils and pandas call a column that has no name.
UNNAMED = re.compile(r"(\??|Unnamed: |untitled|column)_?\d*")
ROW_NUMBER_NAMES = {("index",), ("unnamed", "0")}


@lru_cache(maxsize=8192)
def split_words(name: str) -> tuple[str, ...]:
    """A name's words, without case or accents: AnnéeID gives annee and id."""
    unaccented = "".join(
        c for c in unicodedata.normalize("NFD", name) if not unicodedata.combining(c)
    )
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][A-Za-z])", " ", unaccented)
    return tuple(re.findall(r"[^\W\d_]+|\d+", spaced.lower()))


def is_row_number(name: str) -> bool:
    return split_words(name) in ROW_NUMBER_NAMES


def split_word_list(words: str) -> frozenset[str]:
    """A rule's word list, written as one string."""
    return frozenset(words.split())
