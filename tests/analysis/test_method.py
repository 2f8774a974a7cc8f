"""Statistics that have no reference file, through HTTP, against numpy and scipy."""

import numpy as np
import pytest
from method_support import (
    ReferencePca,
    Report,
    assert_close,
    get_values,
    impute_iteratively,
    make_correlated_matrix,
    stack_axes,
)
from scipy import stats
from scipy.spatial import distance

from datasette_acp.analysis.statistics.clusters import EXACT_ROWS

ROWS = make_correlated_matrix(80, 6)
KINDS = np.array(list("abc"))[np.arange(80) % 3]
# Long enough to be read in several blocks.
LONG = 70_000


def get_row_indices(rows):
    return [int(row["key"]) - 1 for row in rows]


async def test_outliers(tmp_path):
    rows = ROWS.copy()
    rows[7, 2] += 25
    report = Report.from_matrix(tmp_path, rows, components=2, extra="outliers")
    pca = ReferencePca(rows)
    kept_scores = pca.scores[:, :2]
    t2 = (
        distance.cdist(
            kept_scores, [[0, 0]], "mahalanobis", VI=np.linalg.inv(np.cov(kept_scores.T, ddof=0))
        )
        ** 2
    )
    left = pca.standardised - kept_scores @ np.linalg.lstsq(kept_scores, pca.standardised)[0]
    scores = await report.get_scores()
    assert_close(get_values(scores, "t2"), t2[:, 0])
    assert_close(get_values(scores, "residual"), residual := np.linalg.norm(left, axis=1))

    actual = (await report.get_summary())["outliers"]
    first, second = pca.eigenvalues[2:].sum(), (pca.eigenvalues[2:] ** 2).sum()
    box = stats.chi2.ppf(0.99, first**2 / second, scale=second / first)
    assert_close(actual["residual_limit"], np.sqrt(box))
    assert_close(actual["t2_limit"], 79 * stats.beta.ppf(0.99, 1, 77 / 2))
    assert actual["above_t2"] == (t2 > actual["t2_limit"]).sum()
    assert actual["above_residual"] == (residual**2 > box).sum() > 0
    limit_ratio = np.maximum(t2[:, 0] / actual["t2_limit"], residual**2 / box)
    assert get_row_indices(actual["worst"]) == np.argsort(-limit_ratio)[:10].tolist()
    name, share = next(iter(actual["worst"][0]["residual_columns"].items()))
    assert (name, share) == ("x2", pytest.approx(100 * left[7, 2] ** 2 / residual[7] ** 2))


async def test_keeping_every_axis_leaves_no_residual(tmp_path):
    actual = (await Report.from_matrix(tmp_path, ROWS[:, :3]).get_summary(extra="outliers"))[
        "outliers"
    ]
    assert (actual["residual_limit"], actual["above_residual"]) == (None, 0)
    assert actual["worst"]
    assert not any(row["residual"] or row["residual_columns"] for row in actual["worst"])


async def test_one_row_explained(tmp_path):
    pca, report = ReferencePca(ROWS), Report.from_matrix(tmp_path, ROWS, components=3)
    row = await report.get_row(5, compare=9, x=2, y=6)
    assert_close(get_values(row["variables"], "stored"), ROWS[4])
    assert_close(get_values(row["variables"], "standardised"), pca.standardised[4])
    assert_close(get_values(row["variables"], "pull").sum(axis=0), pca.scores[4, :3])
    assert_close(row["contrib"], 100 * pca.scores[4, :3] ** 2 / (pca.scores**2).sum(axis=0)[:3])
    assert_close(row["plane"]["cos2"], sum(pca.scores[4, [1, 5]] ** 2) / sum(pca.scores[4] ** 2))
    d2 = distance.cdist(ROWS[[4]], ROWS, "seuclidean", V=ROWS.var(axis=0))[0] ** 2
    assert get_row_indices(row["neighbours"]) == np.argsort(d2)[1:6].tolist()
    assert_close(get_values(row["neighbours"], "d2"), np.sort(d2)[1:6])
    assert_close(row["d2"], d2[8])
    assert_close(list(row["d2_terms"].values()), (ROWS[4] - ROWS[8]) ** 2 / ROWS.var(axis=0))


async def test_a_row_that_is_absent_or_dropped(site):
    report = Report(site, "penguins")
    assert (await report.get_row(999, status=404))["code"] == "unknown_row"
    assert (await report.get_row(4, status=404))["code"] == "dropped_row"
    assert (await report.get_row(1, status=400, compare=999))["code"] == "unknown_row"
    assert (await report.get_row(4, status=404, missing="mean"))["code"] == "dropped_row"
    empty = await report.get_row(4, missing="mean", disable="no_values")
    assert (empty["imputed"], empty["dist"], empty["plane"]["cos2"]) == (True, 0, None)


async def test_axes_described(tmp_path):
    extra = np.where(np.arange(80) % 5, ROWS[:, 0] ** 3, np.nan)
    report = Report.from_matrix(tmp_path, ROWS, {"kind": KINDS, "extra": extra}, sup_column="extra")
    actual, present = await report.get_summary(extra="description"), ~np.isnan(extra)
    assert actual["sup_variables"][0]["n"] == 64
    for axis, scores in zip(actual["description"], ReferencePca(ROWS).scores.T[:5], strict=True):
        (link,) = [link for link in axis["variables"] if link["supplementary"]]
        assert_close(
            [link["cor"], link["p_value"]], stats.pearsonr(extra[present], scores[present])
        )
        anova = stats.f_oneway(*(scores[KINDS == kind] for kind in "abc"))  # noqa: SIM300
        assert_close(axis["groups"][0]["p_value"], anova.pvalue)
        assert (np.diff(get_values(axis["variables"], "cor")) <= 0).all()
        assert get_row_indices(axis["high_rows"]) == np.argsort(-scores)[:3].tolist()
        assert_close(get_values(axis["low_rows"], "coord"), np.sort(scores)[:3])


async def test_a_single_level_has_no_test(tmp_path):
    report = Report.from_matrix(
        tmp_path, ROWS + 1e8, {"kind": ["a"] * 80}, group="kind", components=2
    )
    actual = await report.get_summary(extra="description")
    (level,) = actual["groups"][0]["levels"]
    assert (level["coord"], level["cos2"], level["v_test"]) == ([0, 0], [None] * 2, [None] * 2)
    assert actual["description"][0]["groups"][0]["p_value"] is None


async def test_how_many_axes_for_the_decathlon(site):
    keep = (await Report(site, "decathlon", exclude=["Rank", "Points"]).get_summary())["keep"]
    rules = {"eighty_percent": 5, "kaiser": 4, "broken_stick": 1, "parallel_analysis": 1}
    # 1.737 − 1.405 is under 1.737 × √(2/41); 1.405 − 1.057 is over 1.405 × √(2/41).
    assert keep == {"recommended": 5, "rules": rules, "close": [[2, 3], [5, 6]]}


@pytest.mark.parametrize("shape", ["collinear", "wide"])
async def test_singular_tables(tmp_path, shape):
    collinear = np.column_stack([ROWS[:, :3], ROWS[:, 0] + ROWS[:, 1]])
    rows = collinear if shape == "collinear" else make_correlated_matrix(4, 40)
    report, pca = Report.from_matrix(tmp_path, rows, components=9), ReferencePca(rows)
    actual = await report.get_summary(extra="adequacy,outliers,description,matrices", clusters=2)
    assert_close(get_values(actual["components"], "eigenvalue"), pca.eigenvalues[:3])
    assert_close(stack_axes(await report.get_scores(), "pc{}", 3), pca.scores[:, :3])
    assert_close(actual["matrices"]["correlation"], np.corrcoef(rows.T))
    assert actual["adequacy"]["kmo"] is actual["adequacy"]["bartlett"] is None
    assert "singular" in actual["adequacy"]["message"]
    assert actual["options"]["components"] == 3
    assert "fewer_components" in [warning["code"] for warning in actual["warnings"]]


async def test_a_long_table_near_1e8(tmp_path):
    rows = make_correlated_matrix(LONG, 3) + 1e8
    pca, kinds = ReferencePca(rows - 1e8), np.arange(LONG) % 2  # that subtraction is exact
    actual = await Report.from_matrix(tmp_path, rows, {"kind": kinds}, group="kind").get_summary()
    assert_close(get_values(actual["components"], "eigenvalue"), pca.eigenvalues, 1e-12)
    assert_close(get_values(actual["variables"], "eigenvector"), pca.vectors, 1e-12)
    assert_close(
        actual["groups"][0]["levels"][1]["v_test"], pca.compute_v_test(kinds == 1, pca.scores)
    )


@pytest.mark.parametrize("count", [EXACT_ROWS, LONG])
async def test_clusters_recover_generated_groups_even_a_rare_one(tmp_path, count):
    generator = np.random.default_rng(0)
    true_clusters = generator.integers(0, 3, count)
    true_clusters[100:103] = 3
    centres = np.array([[0, 0, 0], [30, 0, 0], [0, 30, 0], [0, 0, 3000]])
    rows = centres[true_clusters] + generator.standard_normal((count, 3))
    report, pca = (
        Report.from_matrix(tmp_path, rows, scale=0, clusters=4),
        ReferencePca(rows, scale=False),
    )
    actual = (await report.get_summary())["clusters"]
    assert actual["exact"] == (count <= EXACT_ROWS)
    assert len(actual["items"]) == 4
    for item in actual["items"]:
        members = true_clusters == true_clusters[get_row_indices(item["paragons"])[0]]
        assert item["n"] == members.sum()
        assert_close(item["coord"], centre := pca.scores[members].mean(axis=0))
        assert_close(list(item["v_test"].values()), pca.compute_v_test(members, rows))
        distances = np.linalg.norm(pca.scores[members] - centre, axis=1)
        assert_close(get_values(item["paragons"], "distance"), np.sort(distances)[:5])
    between = (
        get_values(actual["items"], "n")
        @ (get_values(actual["items"], "coord") ** 2).sum(axis=1)
        / count
    )
    assert_close(sum(actual["heights"][:3]), between)


async def test_more_clusters_than_distinct_rows(tmp_path):
    report = Report.from_matrix(tmp_path, np.tile(ROWS[:3], (4, 1)))
    assert "3 distinct rows" in (await report.get_summary(400, clusters=4))["error"]
    assert (await report.get_summary(clusters="auto"))["clusters"]["k"] == 3


async def test_imputation_across_blocks(tmp_path):
    rows = make_correlated_matrix(LONG // 2, 4)
    rows[np.random.default_rng(1).random(rows.shape) < 0.03] = np.nan
    actual = await Report.from_matrix(tmp_path, rows).get_summary(missing="iterative")
    imputed = impute_iteratively(rows, np.ones(len(rows), bool), iteration_count=80)
    expected = ReferencePca(imputed)
    assert_close(get_values(actual["components"], "eigenvalue"), expected.eigenvalues, 1e-8)
    assert actual["rows"]["imputed"] == np.isnan(rows).any(axis=1).sum()


async def test_a_document_too_large_to_send(tmp_path):
    report = Report.from_matrix(
        tmp_path, np.random.default_rng(0).standard_normal((4, 1200)), column=[]
    )
    assert (await report.get_summary(400, extra="matrices"))["code"] == "too_large"
