"""Groups of rows: the table's own categories, and the clusters that the scores suggest."""

from typing import Any

import numpy as np

from ... import figures
from ...analysis.data import Statistic, on_plane
from ...analysis.result import Analysis
from ...analysis.statistics.classes import SIGNIFICANT_V_TEST
from ...analysis.statistics.clusters import Clusters, compute_clusters
from ...analysis.statistics.supplementary import Group, compute_groups
from ...decomposition import Array
from ...messages import _
from ...options import Options
from .. import sentences
from ..class_traits import describe_class, format_category
from ..tables import Column, Table
from ..view import Context, ReportView


def list_statistics(analysis: Analysis) -> list[Statistic]:
    groups = on_plane([compute_groups])
    if analysis.options.clusters:
        return [*groups, compute_clusters, *figures.list_statistics("rows", "dendrogram")]
    return [*groups, *figures.list_statistics("rows")] if analysis.groups else groups


def get_option_overrides(options: Options) -> dict[str, Any]:
    return {"color": "cluster"} if options.clusters else {}


def build_context(view: ReportView) -> Context:
    plane = view.on_plane
    categories = [_build_category_table(plane, group) for group in plane.results[compute_groups]]
    clustering = _describe_clusters(view) if view.analysis.options.clusters else None
    return {
        "categories": categories,
        "clustering": clustering,
        # A file already has this map in its overview.
        "row_map": view.draw_figure("rows")
        if categories and view.urls and not clustering
        else None,
    }


def _build_category_table(view: ReportView, group: Group) -> Table:
    categories, urls, axes = group.categories, view.urls, view.shown_axes
    centres = group.centres
    coord = categories.model.project(centres.means)
    links = [urls.get_level_url(group.name, level) for level in centres.levels] if urls else None
    columns = [
        Column(
            view.analysis.get_title(group.name),
            [sentences.format_level(each, group.labels) for each in centres.levels],
            links=links,
        ),
        Column(_("Rows"), centres.counts, "d"),
    ]
    significant, format_axis = sentences.SIGNIFICANT_V_TEST, view.analysis.model.format_axis
    for axis in axes:
        columns += [
            Column(_("Centre {axis}", axis=format_axis(axis)), coord[:, axis], ".2f"),
            Column(
                _("v-test {axis}", axis=format_axis(axis)),
                group.align_with_centres(categories.v_test[:, axis]),
                ".1f",
                significant,
            ),
        ]
    cos2 = categories.model.compute_row_quality(centres.means, axes)
    columns.append(Column("cos²", cos2, ".2f"))
    shares = [
        _("{share:%} of axis {axis}", share=100 * categories.eta2[a], axis=format_axis(a))
        for a in axes
    ]
    caption = _("{group:q} explains {shares} (η²)", group=group.name, shares=shares)
    note = _("Counts and centres include supplementary rows. The v-tests and η² do not.")
    return Table(caption, columns, note if view.analysis.row_counts.supplementary else None)


def _describe_clusters(view: ReportView) -> Context:
    analysis, clusters = view.analysis, view.results[compute_clusters]
    tables = (
        [_build_variable_table(analysis, clusters)]
        if analysis.features.has_named_features and analysis.features.numeric_indices
        else []
    )
    if clusters.traits.levels:
        tables.append(_build_level_table(analysis, clusters))
    v_tests = clusters.categories.column_v_test
    return {
        "partition": clusters,
        "tree": view.draw_figure("dendrogram"),
        "row_map": view.draw_figure("rows"),
        "tables": tables,
        "clusters": [
            {
                "size": clusters.categories.counts[code],
                "traits": describe_class(analysis, v_tests[code], clusters.traits, code),
                "typical": view.make_row_column([row for row, _distance in typical_rows]),
            }
            for code, typical_rows in enumerate(clusters.typical_rows)
        ],
    }


def _build_variable_table(analysis: Analysis, clusters: Clusters) -> Table:
    model, v_tests = analysis.model, clusters.categories.column_v_test
    means = model.mean + clusters.categories.centres * model.unit
    columns = [
        Column(_("Variable"), analysis.titles),
        *_make_cluster_columns(means, v_tests, ""),
        Column(_("Overall"), model.mean, ""),
    ]
    numeric = analysis.features.numeric_indices
    table = Table(_("Mean of each variable in each cluster"), columns).select_rows(numeric)
    return table.truncate_rows(np.abs(v_tests).max(axis=0)[numeric])


def _build_level_table(analysis: Analysis, clusters: Clusters) -> Table:
    levels = clusters.traits.levels
    shares, v_tests = np.array([(each.shares, each.v_tests) for each in levels]).transpose(1, 2, 0)
    columns = [
        Column(_("Category"), [format_category(analysis, each) for each in levels]),
        *_make_cluster_columns(shares, v_tests, "%"),
        Column(_("Overall"), [each.overall_share for each in levels], "%"),
    ]
    table = Table(_("Share of each category in each cluster"), columns)
    return table.truncate_rows(np.abs(np.nan_to_num(v_tests)).max(axis=0), is_in_json=False)


def _make_cluster_columns(values: Array, v_tests: Array, spec: str) -> list[Column]:
    """Both arrays are clusters × table rows."""
    signs = np.where(np.abs(v_tests) >= SIGNIFICANT_V_TEST, np.sign(v_tests), 0)
    return [
        Column(_("Cluster {number}", number=code + 1), values[code], spec, signs=signs[code])
        for code in range(len(values))
    ]
