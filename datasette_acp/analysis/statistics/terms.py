"""The words that set one class of rows apart: class-based TF-IDF on a bounded sample."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ...decomposition import Array
from ...parsing.stop_words import STOP_WORDS
from ..data import FittedData, cache_statistic
from .extreme_rows import find_extreme_rows

SAMPLE_ROWS = 300  # of each class
MAX_CHARACTERS = 1000  # of each text
MAX_TERMS = 8
# A column of names or codes has fewer words a cell, and its words describe nothing.
MIN_MEAN_WORDS = 3
# TF-IDF alone ranks function words first, and most languages have no stop list here. So a term
# must be this many times commoner in its class than elsewhere, by more than chance.
MIN_LIFT, MIN_Z_SCORE, MIN_DOCUMENTS = 2, 2.5, 3
AXIS_END_SHARE, MAX_DESCRIBED_AXES = 0.2, 8
_SEPARATORS = re.compile(r"[\s'’/—]+")


@cache_statistic
def find_text_column(data: FittedData) -> str | None:
    """The column with the most words a cell, if any holds sentences."""
    analysis = data.analysis
    excluded = {*analysis.features.column_names, *analysis.vector_columns, *analysis.groups}
    word_counts = {}
    for name, column in data.selection.scan_result.sample.columns.items():
        texts = [cell for cell in column.cells if isinstance(cell, str) and cell]
        if (
            name not in excluded
            and len(texts) > len(column.cells) / 2
            and not column.has_few_levels
        ):
            texts = texts[:SAMPLE_ROWS]
            word_counts[name] = sum(len(_split_terms(text)) for text in texts) / len(texts)
    text_column = max(word_counts, key=word_counts.__getitem__, default=None)
    return (
        text_column
        if text_column is not None and word_counts[text_column] >= MIN_MEAN_WORDS
        else None
    )


def fetch_texts(data: FittedData, rowids: Sequence[int]) -> list[str]:
    """The start of the text column in these rows. Empty strings where there is none."""
    if (column := find_text_column(data)) is None:
        return [""] * len(rowids)
    rows = data.dataset.rows
    text = f"substr({rows.columns[column]}, 1, {MAX_CHARACTERS})"
    sql = f"select {rows.rowid}, {text} from {rows.table} where {rows.build_rowid_test(rowids)}"
    texts = {rowid: cell for rowid, cell in data.dataset.fetch_rows(sql) if isinstance(cell, str)}
    return [texts.get(rowid, "") for rowid in rowids]


def find_distinctive_terms(data: FittedData, samples: Sequence[Array]) -> list[list[str]]:
    """For each class, given as a sample of its rowids, its terms from the most distinctive."""
    if find_text_column(data) is None:
        return [[] for _sample in samples]
    return rank_terms([fetch_texts(data, sample.tolist()) for sample in samples])


def rank_terms(classes: Sequence[Sequence[str]]) -> list[list[str]]:
    """A term counts once in each text, so that one long text cannot make it distinctive."""
    counts = [Counter(term for text in texts for term in _split_terms(text)) for texts in classes]
    totals: Counter[str] = sum(counts, Counter())
    text_count, mean_size = sum(map(len, classes)), totals.total() / len(classes)
    rankings = []
    for class_counts, texts in zip(counts, classes, strict=True):
        size, other_size = len(texts), text_count - len(texts)
        terms = sorted(
            term for term, count in class_counts.items() if count >= MIN_DOCUMENTS and other_size
        )
        class_frequencies = np.array([class_counts[term] for term in terms], dtype=float)
        overall_frequencies = np.array([totals[term] for term in terms], dtype=float)
        is_distinctive = (
            class_frequencies * other_size
            >= MIN_LIFT * (overall_frequencies - class_frequencies) * size
        ) & (
            compute_share_v_test(class_frequencies, overall_frequencies, size, text_count)
            >= MIN_Z_SCORE
        )
        # The last factor, the class's share of the term, puts specific words first.
        scores = (
            class_frequencies
            * np.log1p(mean_size / overall_frequencies)
            * class_frequencies
            / overall_frequencies
        )
        order = np.lexsort(
            ([-len(term) for term in terms], -scores)
        )  # longer words are more specific
        rankings.append([terms[index] for index in order if is_distinctive[index]][:MAX_TERMS])
    return rankings


def compute_share_v_test(
    class_frequencies: Array, overall_frequencies: Array, class_size: Array | float, total: float
) -> Array:
    """How many hypergeometric standard deviations `inside` is above its expected value."""
    with np.errstate(divide="ignore", invalid="ignore"):
        share = overall_frequencies / total
        variance = class_size * (total - class_size) * share * (1 - share) / (total - 1)
        return (class_frequencies - class_size * share) / np.sqrt(
            np.where(variance > 0, variance, np.nan)
        )


@cache_statistic
def compute_axis_terms(data: FittedData) -> list[tuple[list[str], list[str]]]:
    """For each kept axis, the terms of its highest rows against those of its lowest."""
    axes = range(data.components)
    if find_text_column(data) is None:
        return [([], []) for _axis in axes]
    size = int(np.clip(AXIS_END_SHARE * data.analysis.row_counts.used, 1, SAMPLE_ROWS))
    described = axes[:MAX_DESCRIBED_AXES]
    extreme_rows = find_extreme_rows(data, described, size)
    terms = [
        find_distinctive_terms(data, [extreme_rows[axis, sign]["rowid"] for sign in (1, -1)])
        for axis in described
    ]
    return [(high, low) for high, low in terms] + [([], []) for _axis in axes[len(described) :]]


def _split_terms(text: str) -> set[str]:
    return set(filter(None, map(_normalize_token, _SEPARATORS.split(text))))


@lru_cache(maxsize=2**14)
def _normalize_token(token: str) -> str:
    """Lower case, without surrounding punctuation. Empty for a number, a URL or a stop word."""
    # Not \w, which would cut Devanagari words at each vowel sign.
    is_letter = [unicodedata.category(character)[0] in "LM" for character in token]
    if not any(is_letter):
        return ""
    term = token[is_letter.index(True) : len(token) - is_letter[::-1].index(True)].lower()
    is_word = term not in STOP_WORDS and all(
        unicodedata.category(c)[0] in "LM" or c == "-" for c in term
    )
    return term if is_word and (3 if term.isascii() else 2) <= len(term) <= 30 else ""
