"""Clusters of new rows, and the levels that describe a cluster."""

import numpy as np
import pytest
from method_support import Report, make_correlated_matrix, stack_axes
from scipy.spatial.distance import cdist
from survey_support import make_report, make_survey


@pytest.mark.parametrize("row_count", [300, 2500])
async def test_a_fitted_row_is_projected_into_its_own_cluster(tmp_path, row_count):
    matrix = make_correlated_matrix(row_count, 3)
    report = Report.from_matrix(tmp_path, matrix, clusters=5)
    scores = await report.get_scores()
    clusters, points = np.array([row["cluster"] for row in scores]), stack_axes(scores, "pc{}", 3)
    centres = [points[clusters == number].mean(axis=0) for number in range(1, 6)]
    assert (cdist(points, centres).argmin(axis=1) + 1 != clusters)[:300].any()
    rows = [dict(zip(("x0", "x1", "x2"), row, strict=True)) for row in matrix[:300].tolist()]
    projected = (await report.project(rows)).json()["rows"]
    assert [row["cluster"] for row in projected] == clusters[:300].tolist()


async def test_clusters_are_described_by_the_pooled_levels(tmp_path):
    survey = make_survey(300)
    for values in list(survey.values())[:4]:
        values[:15] = np.repeat(["ochre", "teal", "violet"], 5)
    report = make_report(tmp_path, survey, clusters=4)
    summary = await report.get_summary()
    fitted = {(c["name"], x["value"]): x["n"] for c in summary["categories"] for x in c["levels"]}
    described = [each for cluster in summary["clusters"]["items"] for each in cluster["categories"]]
    assert "(other)" in {each["value"] for each in described}
    for each in described:
        assert each["overall_percent"] == pytest.approx(fitted[each["group"], each["value"]] / 3)
    page = (await report.site.get(report.build_url("/groups"))).text
    assert "choice_a: (other)" in page
    assert "choice_a: ochre" not in page
