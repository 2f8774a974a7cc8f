"""The summary document. A part that costs a pass over the rows appears only on request."""

from dataclasses import asdict
from typing import Any

from ...analysis.data import Statistic
from ...analysis.result import Analysis, Results
from ...analysis.statistics.bootstrap import compute_intervals
from ...analysis.statistics.clusters import compute_clusters
from ...analysis.statistics.description import describe_axes
from ...analysis.statistics.levels import count_level_rows
from ...analysis.statistics.model import compute_adequacy, compute_retention, compute_rotation
from ...analysis.statistics.outliers import compute_outliers
from ...analysis.statistics.plane import compute_group_ellipses
from ...analysis.statistics.recall import compute_recall
from ...analysis.statistics.reliability import compute_reliability
from ...analysis.statistics.supplementary import compute_groups, compute_sup_columns
from ...errors import AcpError
from ...messages import Translator, _
from ...options import SPECS, Options
from ..json_values import Document, make_records, to_json_value
from ..remedies import describe_remedies
from ..sentences import describe_noise, describe_truncation
from . import extras, fit

MAX_NUMBERS = 2_500_000


def list_statistics(analysis: Analysis, options: Options) -> list[Statistic]:
    optional: list[tuple[Any, Statistic]] = [
        ("ellipses" in options.extra, compute_group_ellipses),
        ("adequacy" in options.extra, compute_adequacy),
        ("description" in options.extra, describe_axes),
        ("outliers" in options.extra, compute_outliers),
        ("recall" in options.extra, compute_recall),
        ("reliability" in options.extra, compute_reliability),
        (analysis.options.clusters, compute_clusters),
        (analysis.options.rotate, compute_rotation),
    ]
    requested = [statistic for is_requested, statistic in optional if is_requested]
    return [
        compute_retention,
        compute_intervals,
        compute_sup_columns,
        compute_groups,
        count_level_rows,
        *requested,
    ]


def validate_size(analysis: Analysis, options: Options) -> None:
    width = len(analysis.variables)
    levels = sum(analysis.level_counts.values())
    arrays = 5 * (width + levels) * analysis.components * (1 + ("description" in options.extra))
    if (count := arrays + 2 * width**2 * ("matrices" in options.extra)) > MAX_NUMBERS:
        message = _(
            "This document would hold {count} numbers, past the limit of {most}. "
            "Ask for fewer columns, fewer _components or fewer _extra results.",
            count=count,
            most=MAX_NUMBERS,
        )
        raise AcpError("too_large", message)


def build_summary(results: Results, translator: Translator) -> Document:
    analysis, options = results.analysis, results.options
    resolved, model, kept_count = analysis.options, analysis.model, analysis.components
    ellipses = results[compute_group_ellipses] if "ellipses" in options.extra else {}
    document: Document = {
        "method": analysis.features.method,
        "options": {n: getattr(resolved, n) for n, spec in SPECS.items() if not spec.display},
        "rows": fit.serialize_row_counts(analysis, translator),
        "left_out": [
            {
                "column": excluded.column,
                "reason": excluded.reason,
                "message": translator.translate(excluded.message),
            }
            for excluded in analysis.excluded_columns
        ],
        "adjustments": [
            {
                "id": adjustment.id,
                "kind": adjustment.kind,
                "columns": adjustment.columns,
                "count": adjustment.count,
                "message": translator.translate(adjustment.message),
            }
            | describe_remedies(adjustment.remedies, translator)
            for adjustment in analysis.adjustments
        ],
        "warnings": [
            {"code": warning.code, "message": translator.translate(warning.message)}
            | ({} if warning.row_key is None else {"row": warning.row_key})
            | describe_remedies(warning.remedies, translator)
            for warning in analysis.warnings
        ],
        "components": make_records(
            name=[f"pc{axis + 1}" for axis in range(model.component_count)],
            eigenvalue=model.eigenvalues,
            percent=model.percent,
            cumulative_percent=model.cumulative_percent,
        ),
        "keep": fit.serialize_retention(results),
        "variables": fit.serialize_variables(analysis),
        "categories": fit.serialize_categories(results),
        "sup_variables": [
            {
                "name": c.name,
                "n": c.count,
                "coord": c.coord[:kept_count],
                "cor": c.cor[:kept_count],
                "cos2": c.cor[:kept_count] ** 2,
            }
            for c in results[compute_sup_columns]
        ],
        "groups": [
            fit.serialize_group(analysis, g, ellipses.get(g.name)) for g in results[compute_groups]
        ],
    }
    if truncation := describe_truncation(analysis):
        message = _("{sentence} _extra=spectrum computes them all.", sentence=truncation)
        document["keep"]["message"] = translator.translate(message)
    if noise := describe_noise(results):
        document["keep"]["warning"] = translator.translate(noise)
    if intervals := results[compute_intervals]:
        fit.add_intervals(document, intervals, analysis, translator)
    if (corrected := analysis.categories.corrected_percent) is not None:
        for component, percent in zip(document["components"], corrected, strict=True):
            component["corrected_percent"] = percent
    if "matrices" in options.extra:
        document["matrices"] = {
            "covariance": model.moments.covariance(model.ddof),
            "correlation": model.moments.correlation(),
        }
    if "adequacy" in options.extra:
        document["adequacy"] = extras.serialize_adequacy(results, translator)
    if "recall" in options.extra:
        document["recall"] = [asdict(recall) for recall in results[compute_recall]]
    if "description" in options.extra:
        document["description"] = extras.serialize_axes(results)
    if "outliers" in options.extra:
        document["outliers"] = extras.serialize_outliers(results)
    if "reliability" in options.extra:
        document["reliability"] = extras.serialize_reliability(results)
    if resolved.clusters:
        document["clusters"] = extras.serialize_clusters(results)
    if resolved.rotate:
        document["rotation"] = extras.serialize_rotation(results)
    return to_json_value(document)
