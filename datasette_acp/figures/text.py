"""Measuring text without a font engine. The SVG then holds each text to its measured width."""

import re
import unicodedata
from functools import lru_cache

FONT_SIZE = 12
LINE_HEIGHT = 15  # the height of a text's box
BASELINE = 4  # below the box's middle
BOLD_WIDTH_RATIO = 1.07

# Helvetica's advances, in thousandths of the font size.
_ADVANCES = {
    character: advance
    for advance, characters in {
        200: "'\u202f",
        222: "ijl’",
        278: " !,./:;I[\\]ft|\xa0",
        333: '"()-`r{}²“”*',
        500: "Jcksvxyz^",
        556: "#$0123456789?L_abdeghnopqu–«»",
        584: "+<=>~−×",
        611: "FTZ",
        667: "&ABEKPSVXY",
        722: "CDHNRUw",
        778: "GOQ",
        833: "Mm",
        889: "%",
        944: "W",
        1000: "@…—",
    }.items()
    for character in characters
}
_WHITESPACE = re.compile(r"[\x00-\x20\x7f-\x9f\u2028\u2029]+")


@lru_cache(maxsize=4096)
def _get_advance(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    if unicodedata.east_asian_width(character) in "WF":
        return 1000
    unaccented = unicodedata.normalize("NFD", character)[0]
    return _ADVANCES.get(unaccented, 720 if character.isupper() else 580)


def measure_width(text: str) -> float:
    return sum(map(_get_advance, text)) * FONT_SIZE / 1000


def normalize_whitespace(text: str) -> str:
    return _WHITESPACE.sub(" ", text).strip(" ")


def shorten_text(text: str, max_width: float) -> str:
    """A phrase keeps its start and any final number. A single word is cut in the middle."""
    text = normalize_whitespace(text)
    if measure_width(text) <= max_width:
        return text
    remaining_width = max_width - measure_width("…")
    tail = _truncate_to_width(text[::-1], remaining_width * 0.4)[::-1]
    if " " in text and (tail.isalpha() or " " in tail):
        # The end of a word or a sentence is less informative than more of the start.
        last_word = tail.rpartition(" ")[2]
        tail = f" {last_word}" if any(map(str.isdigit, last_word)) else ""
    return f"{_truncate_to_width(text, remaining_width - measure_width(tail)).rstrip()}…{tail}"


def _truncate_to_width(text: str, remaining_width: float) -> str:
    for index, character in enumerate(text):
        remaining_width -= measure_width(character)
        if remaining_width < 0:
            return text[:index]
    return text
