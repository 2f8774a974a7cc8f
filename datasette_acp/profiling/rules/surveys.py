"""Columns that a survey platform adds to the answers, and sampling weights."""

import re
from collections.abc import Iterator

import numpy as np

from ...errors import Remedy
from ...messages import _, ngettext
from ...parsing.columns import parse_cells
from ...parsing.names import split_words
from ...scan.column_store import ColumnStatistics
from ..decisions import Adjustment, Decision, make_adjustment_id
from ..profile import Profile

# Patterns match a name's words, joined without spaces.
PLATFORM_PATTERN = re.compile(
    r"responseid|respondentid|collectorid|recordeddate|distributionchannel|userlanguage|submitdate"
    r"|startlanguage|lastpage|interviewtime|q(totalduration|recaptchascore|relevantid\w+)"
    r"|\w*(firstclick|lastclick|pagesubmit)"
)
# A table of projects or of songs has these too.
GENERIC_PATTERN = re.compile(
    r"progress|status|finished|completed?|seed|loi|\w*clickcount|grouptime\d*"
    r"|(survey|interview)?(duration|duree)(in|en)?(s|sec|secs|seconds|secondes|min|minutes)?"
    r"|time(taken|spent|tocomplete)\w*|(completion|response)time"
)
QUESTION_PATTERN = re.compile(r"(q|item|question)\d+\w*")
MIN_QUESTIONS = 3
WEIGHT_PATTERN = re.compile(
    r"(survey|sample|sampling|final|design|person|household|hh|pop|post|strat|raked?|norm|[adpw]|an|psp)*"
    r"(weights?|wght|wgt|wt|poids|pond|ponderation)"
    r"(final|fin|norm|var|ss|all|nr|ps|w|\d)*"
)
WEIGHT_MEAN_TOLERANCE = 0.12
# A body weight of about 1 kg follows the other measurements; a sampling weight does not.
MAX_WEIGHT_CORRELATION = 0.6
CORRELATION_ROWS = 2000


def _join_words(name: str) -> str:
    return "".join(split_words(name))


def exclude_survey_metadata(profile: Profile) -> Iterator[Decision]:
    joined = {name: _join_words(name) for name in profile.sample.columns}
    platform = {name for name, text in joined.items() if PLATFORM_PATTERN.fullmatch(text)}
    generic = {name for name, text in joined.items() if GENERIC_PATTERN.fullmatch(text)}
    question_count = sum(bool(QUESTION_PATTERN.fullmatch(text)) for text in joined.values())
    columns = profile.default_columns
    scale_count = sum(
        c.is_integer and c.is_within(0, 10) and c.name not in generic for c in columns
    )
    has_answers = scale_count >= max(MIN_QUESTIONS + 2, len(columns) / 2) and len(generic) >= 2
    if not (
        platform
        or has_answers
        or (question_count >= MIN_QUESTIONS and scale_count >= MIN_QUESTIONS)
    ):
        return
    if names := [column.name for column in columns if column.name in platform | generic]:
        message = ngettext(
            "{columns:q} describes how the survey was taken, and was left out.",
            "{columns:q} describe how the survey was taken, and were left out.",
            len(names),
            columns=names[:5],
        )
        adjustment = Adjustment.from_columns("survey_metadata", names, message)
        yield Decision.from_exclusions(names, "survey_metadata", adjustment)


def exclude_sampling_weights(profile: Profile) -> Iterator[Decision]:
    for column in profile.default_columns:
        if WEIGHT_PATTERN.fullmatch(_join_words(column.name)) and _is_weight(profile, column):
            name = column.name
            message = _(
                "{column:q} looks like sampling weights (its mean is {mean:.2f}) and was left out.",
                column=name,
                mean=column.total / column.observed_count,
            )
            remedy = Remedy(_("Use it as row weights"), replace={"weight": name})
            adjustment_id = make_adjustment_id("sampling_weight", name)
            adjustment = Adjustment(
                adjustment_id, "sampling_weight", (name,), 1, message, (remedy,)
            )
            yield Decision.from_exclusions([name], "sampling_weight", adjustment)


def _is_weight(profile: Profile, column: ColumnStatistics) -> bool:
    if column.minimum < 0 or column.is_integer:
        return False
    means = [column.total / column.observed_count]
    if profile.dataset.source.where:  # the weights of a subgroup need not average 1
        cells = [cell for (cell,) in profile.dataset.fetch_head_cells([column.name])]
        numbers = parse_cells(cells, profile.get_spec(column.name).number_format)[0]
        means.append(float(np.nansum(numbers) / max(np.isfinite(numbers).sum(), 1)))
    if all(abs(mean - 1) > WEIGHT_MEAN_TOLERANCE for mean in means):
        return False
    other_columns = [
        n for n in profile.numeric_columns if not WEIGHT_PATTERN.fullmatch(_join_words(n))
    ]
    block = next(profile.scan_result.column_store.iter_blocks())
    values = np.ma.masked_invalid(
        block.read_numbers([column.name, *other_columns])[:CORRELATION_ROWS]
    )
    with np.errstate(all="ignore"):
        standardised = (values - values.mean(axis=0)) / values.std(axis=0)
        correlations = (standardised[:, 1:] * standardised[:, :1]).mean(axis=0)
    return not (np.abs(correlations.filled(0)) > MAX_WEIGHT_CORRELATION).any()
