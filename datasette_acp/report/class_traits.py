"""What sets a cluster or a selection apart, as sentences, tables and JSON."""

from typing import Any

import numpy as np

from ..analysis.result import Analysis
from ..analysis.statistics.classes import SIGNIFICANT_V_TEST, ClassTraits, LevelShares
from ..analysis.titles import format_group_level
from ..decomposition import Array
from ..figures.colouring import format_level
from ..messages import Message, _
from .tables import truncate_list, truncate_names


def describe_class(
    analysis: Analysis, v_tests: Array, traits: ClassTraits, code: int
) -> list[Message]:
    """`v_tests` are the class's, by variable."""
    sentences = []
    if terms := traits.terms[code]:
        sentences.append(_("Distinctive words: {terms}.", terms=", ".join(terms)))
    if analysis.features.has_named_features and analysis.features.numeric_indices:
        order = sorted(
            analysis.features.numeric_indices, key=lambda i: -np.nan_to_num(abs(v_tests[i]))
        )
        high, low = (
            truncate_names(
                [analysis.titles[i] for i in order if sign * v_tests[i] >= SIGNIFICANT_V_TEST]
            )
            for sign in (1, -1)
        )
        sentences += [_("Above average in {columns}.", columns=high)] if high else []
        sentences += [_("Below average in {columns}.", columns=low)] if low else []
        sentences += (
            []
            if high or low or analysis.features.levels
            else [_("No column differs significantly from its average.")]
        )
    levels = [
        _(
            "{level} ({share:.0f}% against {overall:.0f}% overall)",
            level=format_category(analysis, each),
            share=each.shares[code],
            overall=each.overall_share,
        )
        for each in traits.list_overrepresented(code)
    ]
    if levels:
        sentences.append(_("Over-represented: {levels}.", levels=truncate_list(levels)))
    return sentences


def format_category(analysis: Analysis, shares: LevelShares) -> Message:
    if shares.feature_index is not None:
        return format_group_level(shares.group_title, analysis.level_names[shares.feature_index])
    return format_group_level(shares.group_title, format_level(shares.level, shares.labels))


def serialize_traits(traits: ClassTraits, code: int) -> dict[str, Any]:
    categories = [
        {
            "group": each.group,
            "value": each.level.value,
            "n": each.counts[code],
            "percent": each.shares[code],
            "overall_percent": each.overall_share,
            "v_test": each.v_tests[code],
        }
        for each in traits.list_overrepresented(code)
    ]
    return {"categories": categories, "terms": traits.terms[code]}
