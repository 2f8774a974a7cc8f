"""One row explained, as a document."""

from typing import Any

from ..analysis.result import Analysis, is_plane_rotated
from ..analysis.statistics.row import RowExplanation
from ..options import Options
from .json_values import serialize_rows, to_json_value


def build_row_document(
    analysis: Analysis, options: Options, explanation: RowExplanation
) -> dict[str, Any]:
    axes, kept_count, row = analysis.get_plane_axes(options), analysis.components, explanation.row
    parts = row.split_coordinates(analysis.model)[:, :kept_count]
    plane_model = analysis.rotated_model if is_plane_rotated(options) else analysis.model
    (plane_cos2,) = plane_model.compute_row_quality(row.standardised[None], axes)
    document = {
        **vars(row.name),
        "supplementary": row.supplementary,
        "imputed": row.missing.any(),
        "variables": [
            {
                "name": name,
                "stored": row.stored[index],
                "value": row.values[index],
                "standardised": row.standardised[index],
                "imputed": row.missing[index],
                "pull": parts[index],
            }
            for index, name in enumerate(analysis.variables)
        ],
        "coord": row.coord[:kept_count],
        "cos2": row.cos2[:kept_count],
        "contrib": row.contrib[:kept_count],
        "plane": {"x": options.x, "y": options.y, "cos2": plane_cos2},
        **row.measures,
        "neighbours": serialize_rows(explanation.neighbours, "d2"),
    }
    if explanation.other is not None:
        document |= {
            "compare": vars(explanation.other.name),
            "d2": explanation.d2_terms.sum(),
            "d2_terms": dict(zip(analysis.variables, explanation.d2_terms, strict=True)),
        }
    return to_json_value(document)
