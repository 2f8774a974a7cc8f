"""The statistic that a row's label announces, in English or French."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from ...parsing.names import split_word_list, split_words

STATISTIC_WORDS = {
    "sum": "total totals totaux totale subtotal subtotals sum somme ensemble all overall world "
    "tous toutes both",
    "mean": "mean means average averages avg moyenne moyennes moy",
    "sd": "sd std stdev stddev deviation ecart",
    "min": "min minimum mini",
    "max": "max maximum maxi",
    "median": "median mediane",
    # Recognised only next to a confirmed summary row.
    "other": "count n se sem cv variance var range quartile iqr effectif",
}
STATISTIC_BY_WORD = {
    word: name for name, words in STATISTIC_WORDS.items() for word in words.split()
}
QUALIFIERS = {
    "grand",
    "sub",
    "sous",
    "general",
    "generale",
    "standard",
    "dev",
    "type",
    "of",
    "value",
}
QUALIFIERS |= {"sexes", "ages", "persons", "arithmetic", "column", "national", "nationale"}
# Every label has one of these, in lower case. Looking for them is much faster than parsing.
SCREEN_TOKENS = {*STATISTIC_BY_WORD, "écart", "médiane", "grandtotal", "s.d", "25%", "50%", "75%"}
TOKEN_PATTERN = re.compile(r"\bs\.d|[^\W\d_]+|\d\d%")
# Only these announce a statistic beside other words: "North total", "All regions".
QUALIFIABLE_WORDS = split_word_list(
    "total totals totaux subtotal sum somme mean average avg moyenne"
)
LEADING_WORDS = split_word_list("all overall ensemble tous toutes")
QUARTILES = ("25%", "50%", "75%")
ALIASES = {("s", "d"): ("sd",), ("grandtotal",): ("total",)}


@dataclass(frozen=True)
class SummaryLabel:
    column: str
    text: str | None
    statistic: str
    is_bare: bool  # "Total" or "Std. dev.", unlike "North Total" or "Total Wine"

    @property
    def is_blank(self) -> bool:
        return not (self.text or "").strip()


def parse_summary_labels(column: str, texts: Collection[str]) -> list[SummaryLabel]:
    if not _has_token("\n".join(texts)):
        return []
    return list(filter(None, (_parse_label(column, text) for text in texts if _has_token(text))))


def _has_token(text: str) -> bool:
    return not SCREEN_TOKENS.isdisjoint(TOKEN_PATTERN.findall(text.lower()))


def _parse_label(column: str, text: str) -> SummaryLabel | None:
    if text.strip() in QUARTILES:
        return SummaryLabel(column, text, "other", is_bare=True)
    words = split_words(text.lower())
    words = ALIASES.get(words, words)
    statistics = [STATISTIC_BY_WORD[word] for word in words if word in STATISTIC_BY_WORD]
    is_bare = all(word in STATISTIC_BY_WORD or word in QUALIFIERS for word in words)
    if not is_bare:
        statistics = [STATISTIC_BY_WORD[word] for word in words if word in QUALIFIABLE_WORDS]
        statistics += ["sum"] * (words[0] in LEADING_WORDS)
    if not statistics:
        return None
    # "Overall mean" is a mean.
    statistic = next((name for name in statistics if name != "sum"), "sum")
    return SummaryLabel(column, text, statistic, is_bare)
