"""The detector of ordinal answers: words of a known scale, and numbered labels."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ....parsing.notations import Notation, parse_numbered_label
from ....parsing.number_format import normalize_label
from ....parsing.numbers import parse_number
from ....parsing.scales import (
    NEUTRAL_SCALE,
    QUALITY_MIDPOINT_RANK,
    ScalePosition,
    find_intensity,
    find_scale_position,
    has_scale_words,
    is_non_answer,
)
from ...roles import has_too_many_unreadable
from .evidence import ColumnEvidence, Proposal, count_cells

MIN_LEVELS = 3
NUMBERED_RANGE = range(-5, 12)
# Beside a level with fewer answers, a level with none may still have been offered.
RARE_LEVEL_COUNT = 5

type Levels = Mapping[float, str]  # a label for each rank


def get_declared_fields(levels: Sequence[str]) -> dict[str, Any]:
    """The format that scores `levels` from 1, and reads any other cell as missing."""
    scores = {normalize_label(level): float(score) for score, level in enumerate(levels, 1)}
    for label, score in list(scores.items()):
        if (number := parse_number(label)).is_integer():
            # A column stores 3 as 3 or as 3.0.
            scores = {f"{number:.0f}": score, f"{number:.1f}": score} | scores
    return _get_label_fields(scores, levels) | {"labels_only": True}


def _get_label_fields(scores: Mapping[str, float], levels: Sequence[str]) -> dict[str, Any]:
    scores = dict(sorted((normalize_label(label), score) for label, score in scores.items()))
    return {"labels": tuple(scores), "label_values": tuple(scores.values()), "levels": (*levels,)}


def detect_ordinal_answers(column: ColumnEvidence) -> Proposal | None:
    return _detect_worded_scale(column) or _detect_numbered_scale(column)


def _detect_worded_scale(column: ColumnEvidence) -> Proposal | None:
    words = column.count_tokens(Notation.WORD)
    scale, positions = _find_positions(words)
    answer_count = sum(words[word] for word in positions)
    skipped_count = sum(
        n for word, n in words.items() if word not in positions and is_non_answer(word)
    )
    other_count = column.cell_count - answer_count - skipped_count
    if not positions or has_too_many_unreadable(other_count, answer_count):
        return None
    observed = _get_levels(positions)
    counts = Counter[float]()
    for word, position in positions.items():
        counts[position.rank] += words[word]
    levels = {
        rank: label
        for rank, label in {
            **_mirror_levels(positions),
            **_infer_levels_from_superset(column, scale, observed),
        }.items()
        if _may_be_unobserved(rank, counts)
    }
    # Two words are a scale only if other columns have more of it.
    if (
        len(observed) < MIN_LEVELS
        and len(_infer_levels_from_superset(column, scale, observed)) < MIN_LEVELS
    ):
        return None
    levels = dict(sorted({**levels, **observed}.items()))
    scores = {rank: float(score) for score, rank in enumerate(levels, 1)}
    labels = {label: scores[rank] for rank, label in levels.items()}
    labels |= {word: scores[position.rank] for word, position in positions.items()}
    fields = _get_label_fields(labels, list(levels.values())) | {"labels_only": True}
    return Proposal(fields, column.select_patterns(Notation.WORD, positions))


def _find_positions(words: Mapping[str, int]) -> tuple[str, dict[str, ScalePosition]]:
    """The most frequent scale among `words`, and the position of each word on it."""
    positions = {word: position for word in words if (position := find_scale_position(word))}
    scale_counts = Counter[str]()
    for word, position in positions.items():
        if position.scale != NEUTRAL_SCALE:
            scale_counts[position.scale] += words[word]
    if not scale_counts:
        return NEUTRAL_SCALE, {}
    scale = max(sorted(scale_counts), key=scale_counts.__getitem__)
    midpoint = ScalePosition(scale, QUALITY_MIDPOINT_RANK if scale == "quality" else 0)
    return scale, {
        word: position if position.scale == scale else midpoint
        for word, position in positions.items()
        if position.scale == scale
        or (position.scale == NEUTRAL_SCALE and scale not in ("frequency", "intensity"))
    }


def _get_levels(positions: Mapping[str, ScalePosition]) -> Levels:
    return {positions[word].rank: word for word in sorted(positions, reverse=True)}


def _iter_other_columns(column: ColumnEvidence) -> Iterator[ColumnEvidence]:
    for name, sample in column.table_sample.columns.items():
        if name != column.name and sample.formats.patterns and sample.has_few_levels:
            yield ColumnEvidence.from_sample(name, column.table_sample)


def _infer_levels_from_superset(column: ColumnEvidence, scale: str, observed: Levels) -> Levels:
    """The levels of the most complete other column that has all of this one's."""
    supersets = []
    for other in _iter_other_columns(column):
        other_scale, positions = _find_positions(other.count_tokens(Notation.WORD))
        if other_scale == scale and observed.keys() <= (levels := _get_levels(positions)).keys():
            supersets.append(levels)
    return max(supersets, key=len, default={})


def _mirror_levels(positions: Mapping[str, ScalePosition]) -> Levels:
    """On a symmetric scale, "Strongly agree" implies "Strongly disagree"."""
    polar_words = {p.is_antonym: p.polar_word for p in positions.values() if p.polar_word}
    if len(polar_words) < 2 or "accord" in polar_words.values():
        return {}
    levels = {}
    for label, position in sorted(positions.items()):
        if position.polar_word and (position.rank < 0) == position.is_antonym:
            opposite = polar_words[not position.is_antonym]
            mirrored, count = re.subn(rf"\b{position.polar_word}\b", opposite, label.lower())
            if count:
                levels[-position.rank] = mirrored.capitalize()
    return levels


def _may_be_unobserved(rank: float, counts: Counter[float]) -> bool:
    """False for a level between two frequent ones: the question did not offer it."""
    previous_rank = max((each for each in counts if each < rank), default=None)
    next_rank = min((each for each in counts if each > rank), default=None)
    return (
        previous_rank is None
        or next_rank is None
        or min(counts[previous_rank], counts[next_rank]) < RARE_LEVEL_COUNT
    )


def _detect_numbered_scale(column: ColumnEvidence) -> Proposal | None:
    labels = column.count_tokens(Notation.NUMBERED_LABEL)
    non_answers = list(filter(is_non_answer, labels))
    scores = {
        label: parse_numbered_label(label) or 0 for label in labels if label not in non_answers
    }
    scores = scores or _score_anchors(column)
    numbers = {int(number) for number in column.sample.numbers if number in NUMBERED_RANGE}
    texts = {re.sub(r"[\W\d_]", "", label).lower() for label in scores}
    if (
        not scores
        or not all(score in NUMBERED_RANGE for score in scores.values())
        or len(texts) != len(set(scores.values()))  # "Room - 1", or "Paris (1)" and "Lyon (1)"
        or not column.sample.has_few_levels
        or len(numbers | {*scores.values()}) < MIN_LEVELS
        or not (column.plain_count or _has_evident_order(column, list(scores)))
    ):
        return None
    levels = {n: str(n) for n in numbers} | {scores[label]: label for label in sorted(scores)}
    ordered = [levels.get(n, str(n)) for n in range(min(levels), max(levels) + 1)]
    fields = _get_label_fields({label: float(n) for label, n in scores.items()}, ordered)
    fields["na_values"] = tuple(map(normalize_label, non_answers))
    patterns = {
        **column.select_patterns(Notation.NUMBERED_LABEL),
        **column.select_patterns(Notation.WORD, scores),
    }
    return Proposal(fields, patterns) if count_cells(patterns) else None


def _has_evident_order(column: ColumnEvidence, labels: list[str]) -> bool:
    """Unlike "1 - North" and "2 - South", a scale has graded words or serves several columns."""
    return any(has_scale_words(re.sub(r"[\d()]", "", label)) for label in labels) or any(
        len(other.count_tokens(Notation.NUMBERED_LABEL).keys() & labels) >= 2
        for other in _iter_other_columns(column)
    )


def _score_anchors(column: ColumnEvidence) -> dict[str, int]:
    """Some forms export the two ends of a scale as words, and the levels between as numbers."""
    ranks = {
        word: rank
        for word in column.count_tokens(Notation.WORD)
        if (rank := _get_rank(word)) is not None
    }
    numbers = sorted(set(column.sample.numbers))
    if len(set(ranks.values())) != 2 or len(ranks) != 2 or not numbers or numbers[0] not in (1, 2):
        return {}
    lowest, highest = sorted(ranks, key=ranks.__getitem__)
    return {lowest: int(numbers[0]) - 1, highest: int(numbers[-1]) + 1}


def _get_rank(label: str) -> float | None:
    if position := find_scale_position(label):
        return position.rank
    return None if is_non_answer(label) else find_intensity(label)


def suggest_order(labels: Sequence[str]) -> list[str] | None:
    """`labels` from lowest to highest, if their words or their numbers give an order."""
    answers = [label for label in labels if not is_non_answer(label)]
    for get_rank in (_get_rank, find_intensity, _get_leading_number):
        ranks = {label: rank for label in answers if (rank := get_rank(label)) is not None}
        if len(set(ranks.values())) == len(answers):
            return sorted(ranks, key=ranks.__getitem__)
    return None


def _get_leading_number(label: str) -> float | None:
    """Orders classes such as "Under 18", "18-29" and "> 60"."""
    if not (match := re.search(r"[0-9][0-9,]*", label)):
        return None
    is_below = re.match(r"(?i)<|under|less|below|moins", label)
    is_above = re.match(r"(?i)>|over|more|above|plus", label)
    return float(match[0].replace(",", "")) + (-0.5 if is_below else 0.5 if is_above else 0)
