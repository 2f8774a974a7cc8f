"""One sentence for each option that makes the fit differ from a plain analysis of the columns."""

from collections.abc import Iterator

from ..analysis.result import Analysis, Results
from ..messages import Message, _, ngettext
from ..options.values import parse_ordinal
from .tables import truncate_names


def describe_fit_options(results: Results) -> list[Message]:
    return [*_iter_row_sentences(results.analysis), *_iter_column_sentences(results)]


def describe_imputation(analysis: Analysis) -> Message | None:
    if not (count := analysis.row_counts.imputed):
        return None
    if analysis.options.missing == "mean":
        return ngettext(
            "Missing values in {count} row are imputed by the column's mean.",
            "Missing values in {count} rows are imputed by the column's mean.",
            count,
        )
    return ngettext(
        "Missing values in {count} row are imputed from the other columns.",
        "Missing values in {count} rows are imputed from the other columns.",
        count,
    )


def _iter_row_sentences(analysis: Analysis) -> Iterator[Message]:
    if (weight := analysis.options.weight) in analysis.features.column_names:
        yield _("Rows are weighted by {column:q}, which is also analysed.", column=weight)
    elif weight:
        yield _("Rows are weighted by {column:q}.", column=weight)
    if imputation := describe_imputation(analysis):
        yield imputation
    if count := analysis.row_counts.supplementary:
        yield ngettext(
            "{count} more row is shown without shaping the axes.",
            "{count} more rows are shown without shaping the axes.",
            count,
        )


def _iter_column_sentences(results: Results) -> Iterator[Message]:
    analysis, requested = results.analysis, results.options
    model, features = analysis.model, analysis.features
    if features.has_named_features and not model.scale:
        yield _("Columns are not standardised, so those that vary most weigh most.")
    elif not features.has_named_features and model.scale:
        yield _("Each dimension is standardised.")
    if model.ddof:
        yield _("Variances are divided by n − 1.")
    analysed = set(features.column_names)
    if names := [name for name in (*requested.log, *requested.log1p) if name in analysed]:
        yield _("Logarithms replace the values of {columns}.", columns=truncate_names(names))
    ordinal_columns = [parse_ordinal(value)[0] for value in requested.ordinal]
    if names := [name for name in ordinal_columns if name in analysed]:
        yield _("Answers are scored by their order in {columns}.", columns=truncate_names(names))
    if requested.na_value:
        yield _("Also read as missing: {values}.", values=truncate_names(requested.na_value))
    if requested.decimal == "comma":
        yield _("A comma is read as the decimal mark.")
