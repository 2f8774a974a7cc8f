"""The parts of the summary document that an option requests."""

from collections.abc import Iterable
from dataclasses import asdict
from itertools import compress
from typing import Any

from ...analysis.result import Analysis, Results
from ...analysis.statistics.clusters import compute_clusters
from ...analysis.statistics.description import describe_axes
from ...analysis.statistics.model import compute_adequacy, compute_rotation
from ...analysis.statistics.outliers import compute_outliers
from ...analysis.statistics.reliability import Scale, compute_reliability
from ...messages import Translator, _
from ..class_traits import serialize_traits
from ..json_values import Document, make_records, serialize_rows


def serialize_adequacy(results: Results, translator: Translator) -> Document:
    analysis = results.analysis
    adequacy = results[compute_adequacy]
    if adequacy is None:
        message = _(
            "The correlation matrix is singular, so KMO and Bartlett’s test are undefined: "
            "a column is a combination of others, or there are too few rows."
        )
        if analysis.features.levels:
            message = _("KMO and Bartlett’s test do not apply to categorical columns.")
        undefined = dict.fromkeys(["kmo", "kmo_by_variable", "bartlett"])
        return {**undefined, "message": translator.translate(message)}
    return {
        "kmo": adequacy.kmo,
        "kmo_by_variable": _map_by_variable(analysis, adequacy.kmo_by_variable),
        "bartlett": {"chi2": adequacy.chi2, "df": adequacy.df, "p_value": adequacy.p_value},
    }


def serialize_axes(results: Results) -> list[Document]:
    return [
        {
            "name": f"pc{axis.axis + 1}",
            "variables": [vars(link) for link in axis.variables],
            "groups": [vars(link) for link in axis.groups],
            "categories": [vars(link) for link in axis.categories],
            "high_rows": serialize_rows(axis.high_rows, "coord"),
            "low_rows": serialize_rows(axis.low_rows, "coord"),
        }
        for axis in results[describe_axes]
    ]


def serialize_outliers(results: Results) -> Document:
    outliers = results[compute_outliers]
    return {
        "t2_limit": outliers.t2_limit,
        "residual_limit": outliers.residual_limit,
        "above_t2": outliers.above_t2,
        "above_residual": outliers.above_residual,
        "worst": [
            {
                **asdict(row.name),
                "supplementary": row.is_supplementary,
                "t2": row.t2,
                "residual": row.residual,
                "t2_columns": dict(row.t2_columns),
                "residual_columns": dict(row.residual_columns),
                "imputed_columns": row.imputed_columns,
            }
            for row in outliers.most_extreme
        ],
    }


def serialize_clusters(results: Results) -> Document:
    analysis = results.analysis
    clusters = results[compute_clusters]
    items = make_records(
        number=range(1, clusters.count + 1),
        n=clusters.categories.counts,
        coord=clusters.centres,
        paragons=[serialize_rows(rows, "distance") for rows in clusters.paragons],
        typical_rows=[serialize_rows(rows, "distance") for rows in clusters.typical_rows],
        v_test=[_map_by_variable(analysis, tests) for tests in clusters.categories.column_v_test],
    )
    return {
        "k": clusters.count,
        "suggested_k": clusters.suggested_count,
        "exact": clusters.is_exact,
        "heights": clusters.tree.heights[::-1],
        "items": [
            item | serialize_traits(clusters.traits, code) for code, item in enumerate(items)
        ],
    }


def serialize_rotation(results: Results) -> Document:
    analysis = results.analysis
    rotation = results[compute_rotation]
    return {
        "variance": rotation.variance,
        "loadings": _map_by_variable(analysis, rotation.loadings),
        "matrix": rotation.matrix,
    } | ({"correlation": rotation.correlation} if analysis.options.rotate == "promax" else {})


def serialize_reliability(results: Results) -> Document | None:
    def serialize_scale(scale: Scale) -> Document:
        names, reliability = [results.analysis.variables[i] for i in scale.items], scale.reliability
        return {
            "items": names,
            "alpha": reliability.alpha,
            "reversed": list(compress(names, reliability.is_reversed)),
            "alpha_if_dropped": dict(zip(names, reliability.alpha_if_dropped, strict=True)),
        }

    if (scales := results[compute_reliability]) is None:
        return None
    by_component = [{"name": scale.name, **serialize_scale(scale)} for scale in scales.by_component]
    return serialize_scale(scales.overall) | {"by_component": by_component}


def _map_by_variable(analysis: Analysis, values: Iterable[Any]) -> Document:
    return dict(zip(analysis.variables, values, strict=True))
