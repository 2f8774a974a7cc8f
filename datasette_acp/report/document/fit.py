"""The parts of the summary document that every analysis has."""

from dataclasses import asdict
from math import isnan

import numpy as np

from ...analysis.result import Analysis, Results
from ...analysis.statistics.bootstrap import Intervals
from ...analysis.statistics.levels import count_level_rows
from ...analysis.statistics.model import compute_retention
from ...analysis.statistics.supplementary import Group
from ...decomposition.bootstrap import REPLICATE_COUNT
from ...decomposition.supplementary import Ellipse
from ...figures.intervals import describe_resampling
from ...messages import Translator
from ..json_values import Document, make_records


def serialize_row_counts(analysis: Analysis, translator: Translator) -> Document:
    return {
        "matched": analysis.row_counts.matched,
        "used": analysis.row_counts.used,
        "supplementary": analysis.row_counts.supplementary,
        "imputed": analysis.row_counts.imputed,
        "dropped": [
            {
                "reason": d.reason,
                "count": d.count,
                "message": translator.translate(d.message),
                **d.details,
            }
            for d in analysis.row_counts.dropped
        ],
    }


def serialize_retention(results: Results) -> Document:
    rules = asdict(results[compute_retention])
    close_pairs = [[axis + 1, axis + 2] for axis in rules.pop("close_axes")]
    return {
        "recommended": results.analysis.recommended_components,
        "rules": rules,
        "close": close_pairs,
    }


def serialize_variables(analysis: Analysis) -> list[Document]:
    model, kept_count = analysis.model, analysis.components
    descriptions = [analysis.descriptions.get(name) for name in analysis.variables]
    records = make_records(
        name=analysis.variables,
        **({"description": descriptions} if any(descriptions) else {}),
        mean=model.mean,
        sd=model.sd,
        eigenvector=model.eigenvectors[:, :kept_count],
        coord=model.variable_coord[:, :kept_count],
        cor=model.variable_cor[:, :kept_count],
        cos2=model.variable_cos2[:, :kept_count],
        contrib=model.variable_contrib[:, :kept_count],
    )
    levels = {
        name: {"levels": list(battery.levels)}
        for battery in analysis.batteries
        if battery.is_scored
        for name in battery.columns
    }
    records = [record | levels.get(record["name"], {}) for record in records]
    for record, title in zip(records, analysis.features.titles, strict=True):
        if record["name"] in (*analysis.options.log, *analysis.options.log1p):
            record["analysed_as"] = title
    return [records[index] for index in analysis.features.numeric_indices]


def serialize_categories(results: Results) -> list[Document]:
    analysis = results.analysis
    categories, features, kept_count = analysis.categories, analysis.features, analysis.components

    def serialize_level(index: int) -> Document:
        column, level = features.levels[index]
        labels = analysis.level_labels.get(column)
        return {
            "value": level.value,
            **({"label": labels.get(level.value)} if labels else {}),
            **({"pooled": level.pooled} if level.pooled else {}),
            "n": results[count_level_rows][index],
            "coord": categories.coord[index, :kept_count],
            "cos2": categories.cos2[index, :kept_count],
            "contrib": categories.contrib[index, :kept_count],
            "v_test": categories.v_test[index, :kept_count],
        }

    return [
        {
            "name": name,
            "eta2": categories.eta2[name][:kept_count],
            "levels": list(map(serialize_level, indices)),
        }
        for name, indices in features.level_indices.items()
    ]


def serialize_group(
    analysis: Analysis, group: Group, ellipses: dict[int, Ellipse] | None
) -> Document:
    categories, centres, kept_count = group.categories, group.centres, analysis.components
    # As in FactoMineR, a level is described by its fitted rows, if it has any.
    counts, means = centres.counts.copy(), centres.means.copy()
    is_fitted = np.isin(centres.codes, categories.codes)
    counts[is_fitted], means[is_fitted] = categories.counts, categories.centres
    model = categories.model
    coord = model.project(means, kept_count)
    levels = make_records(
        value=[level.value for level in centres.levels],
        n=counts,
        coord=coord,
        cos2=model.row_cos2(coord, (means**2).sum(axis=1)),
        v_test=group.align_with_centres(categories.v_test[:, :kept_count]),
    )
    for index, level in enumerate(levels):
        if analysis.row_counts.supplementary:
            centre = model.project(centres.means[index], kept_count)
            level["all_rows"] = {"n": centres.counts[index], "coord": centre}
        if group.labels:
            level["label"] = group.labels.get(level["value"])
        if ellipses is not None:
            level["ellipse"] = _serialize_ellipse(ellipses[index]) if index in ellipses else None
    return {"name": group.name, "eta2": categories.eta2[:kept_count], "levels": levels}


def add_intervals(
    document: Document, intervals: Intervals, analysis: Analysis, translator: Translator
) -> None:
    def serialize_bounds(bounds: list[float]) -> list[float] | None:
        return None if isnan(bounds[0]) else bounds

    for component, bounds in zip(document["components"], intervals.percent.tolist(), strict=True):
        component["percent_interval"] = serialize_bounds(bounds)
    cor = intervals.cor[analysis.features.numeric_indices, : analysis.components]
    for variable, by_axis in zip(document["variables"], cor.tolist(), strict=True):
        variable["cor_interval"] = list(map(serialize_bounds, by_axis))
    document["bootstrap"] = {
        "replicates": REPLICATE_COUNT,
        "unit": intervals.unit,
        "unit_count": intervals.unit_count,
        "message": translator.translate(describe_resampling(intervals)),
    }


def _serialize_ellipse(ellipse: Ellipse) -> Document:
    return {
        "center": ellipse.centre,
        "angle": ellipse.angle,
        "concentration": ellipse.concentration,
        "confidence": ellipse.confidence,
    }
