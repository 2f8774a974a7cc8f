"""The detector of words and symbols that represent a missing value in a numeric column."""

import re

from ....parsing.notations import Notation
from ....parsing.scales import find_scale_position, is_non_answer
from ...roles import has_too_many_unreadable
from .evidence import ColumnEvidence, Proposal
from .notations import list_trace_words

MAX_UNKNOWN_MARKERS = 2
MIN_NUMBERS = 3
MIN_DISTINCT_NUMBERS = 6
# Symbols alone, Eurostat's colon with a flag, and words that mean "no value".
EVIDENT_MARKER = re.compile(
    r"[\W_]+|: ?[a-z]{1,3}|\([a-z]{1,2}\)|suppressed|withheld|redacted|masked|confidential|secret"
    r"|privacy ?suppressed|no data|not (?:available|reported|measured|recorded)|unavailable|unk"
    r"|dnf|dns|dsq|dq|non disponible|manquante?",
    re.IGNORECASE,
)
# These are values, although they are not numbers.
VALUE_WORDS = {"yes", "no", "y", "true", "false", "oui", "non", "vrai", "faux", "zero", "one"}
VALUE_WORDS |= {"two", "three", "four", "five", "more", "many", "male", "female", "free", "+", "++"}


def detect_missing_markers(column: ColumnEvidence) -> Proposal | None:
    words = column.count_tokens(Notation.WORD)
    if not words or column.number_count < min(MIN_NUMBERS, column.cell_count / 2):
        return None
    if any(word.lower() in VALUE_WORDS or find_scale_position(word) for word in words):
        return None
    markers = [word for word in words if EVIDENT_MARKER.fullmatch(word) or is_non_answer(word)]
    unknown = [word for word in words if word not in {*markers, *list_trace_words(column)}]
    # A word that occurs once is more likely a mistake, which the report shows in a warning.
    recurring = [word for word in unknown if words[word] > 1]
    if not has_too_many_unreadable(len(unknown) - len(recurring), column.number_count):
        unknown = recurring
    if _is_otherwise_numeric(column, {word: words[word] for word in unknown}):
        markers += unknown
    return Proposal(
        {"missing_markers": tuple(markers)}, column.select_patterns(Notation.WORD, markers)
    )


def _is_otherwise_numeric(column: ColumnEvidence, words: dict[str, int]) -> bool:
    """False for a column of categories with a few numbers."""
    if len({word.lower() for word in words}) > MAX_UNKNOWN_MARKERS:
        return False
    word_count = sum(words.values())
    if column.number_count >= word_count:
        return True
    is_varied = column.sample.distinct_count - len(words) >= MIN_DISTINCT_NUMBERS
    return is_varied and (len(words) == 1 or column.number_count >= word_count / 4)
