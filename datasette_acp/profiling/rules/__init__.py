"""The ordered registry of rules.

A rule reads a Profile and yields Decisions, or raises AcpError. Each decision is applied before
the rule resumes. The table is scanned when a rule first reads `profile.statistics`, so rules that
need only the sample come first.
"""

from collections.abc import Callable, Iterable

from ..decisions import Decision
from ..profile import Profile
from . import (
    aggregate_rows,
    biased_loss,
    binary,
    categories,
    codes,
    footnotes,
    header_rows,
    identifiers,
    import_errors,
    missing_values,
    named_roles,
    rankings,
    recorded,
    summary_rows,
    surveys,
    unlabelled_totals,
    unusable,
    vectors,
)
from .cells import formats, lost_thousands, sentinels

type Rule = Callable[[Profile], Iterable[Decision]]

RULES: tuple[Rule, ...] = (
    # Before the scan: the table and its rows
    vectors.use_requested_vector,
    categories.require_capacity,
    import_errors.check_import,
    recorded.exclude_recorded_rows,
    header_rows.exclude_header_rows,
    footnotes.exclude_footnotes,
    aggregate_rows.exclude_aggregate_rows,
    # Before the scan: cells
    formats.infer_number_formats,
    vectors.select_vector_column,  # here too, so that a table of embeddings is scanned once
    vectors.select_largest_collection,
    categories.prefetch_levels,
    # After the scan: cells
    formats.choose_number_formats,
    sentinels.mask_sentinels,
    recorded.apply_recorded_formats,
    # After the scan: rows
    summary_rows.exclude_summary_rows,
    unlabelled_totals.exclude_unlabelled_totals,
    unlabelled_totals.exclude_exact_total,
    # Columns
    unusable.exclude_unusable_columns,
    lost_thousands.exclude_lost_thousands,
    identifiers.exclude_keys,
    named_roles.exclude_by_name,
    identifiers.exclude_counters,
    codes.exclude_codes,
    surveys.exclude_survey_metadata,
    surveys.exclude_sampling_weights,
    binary.exclude_flags,
    rankings.exclude_rankings,
    missing_values.exclude_incomplete_columns,
    # Fallbacks, when fewer than two columns remain
    vectors.select_vector_column,
    vectors.select_largest_collection,
    categories.select_categorical_columns,
    missing_values.restore_columns,
    # The final columns
    categories.check_categorical_columns,
    vectors.exclude_zero_vectors,
    biased_loss.prevent_biased_loss,
    missing_values.drop_empty_rows,
    formats.explain_text_columns,
)
