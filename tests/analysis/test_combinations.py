"""Options together, against the same analysis done step by step in numpy."""

from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st
from method_support import (
    ReferencePca,
    Report,
    assert_close,
    get_values,
    impute_iteratively,
    make_correlated_matrix,
    stack_axes,
)
from scipy.cluster import hierarchy
from support import parse_strict_json

ROW_COUNT, AXIS_COUNT = 48, 3
RANDOM = np.random.default_rng(3)
COMPLETE = (
    make_correlated_matrix(ROW_COUNT, 5, seed=3) + RANDOM.standard_normal((ROW_COUNT, 5)) + 30
)
INCOMPLETE = COMPLETE.copy()
INCOMPLETE[[2, 11, 20, 45, 45], [0, 1, 3, 1, 2]] = np.nan
WEIGHTS = RANDOM.integers(1, 5, ROW_COUNT).astype(float)
EXTRA_COLUMNS = {
    "w": WEIGHTS,
    "kind": np.array(list("abc"))[np.arange(ROW_COUNT) % 3],
    "s": COMPLETE[:, 0] ** 2,
}
SUPPLEMENTARY = [1, 45, 46]
ALL_OPTIONS = {
    "group": "kind",
    "sup_column": "s",
    "sup_row": [index + 1 for index in SUPPLEMENTARY],
    "clusters": 4,
    "rotate": "varimax",
    "components": AXIS_COUNT,
    "extra": "quality,outliers,description,adequacy,matrices,ellipses",
}


def compute_expected_rows(missing, scale, weights):
    """Which rows are scored, which are fitted, and their transformed and imputed values."""
    rows = np.column_stack([INCOMPLETE[:, :4], np.log(INCOMPLETE[:, 4])])
    scored = ~np.isnan(rows).any(axis=1) if missing == "drop" else np.ones(ROW_COUNT, bool)
    fitted = scored & ~np.isin(np.arange(ROW_COUNT), SUPPLEMENTARY)
    if missing == "iterative":
        return (
            scored,
            fitted,
            impute_iteratively(rows, fitted, scale, weights[fitted], iteration_count=150),
        )
    means = np.ma.average(np.ma.masked_invalid(rows[fitted]), axis=0, weights=weights[fitted])
    return scored, fitted, np.where(np.isnan(rows), means.data, rows)


@pytest.mark.parametrize(
    "missing, scale, ddof, weight",
    list(product(["drop", "mean", "iterative"], [1, 0], [0, 1], ["", "w"])),
)
async def test_all_options_together(tmp_path, missing, scale, ddof, weight):
    options = {"missing": missing, "scale": scale, "ddof": ddof, "weight": weight}
    report = Report.from_matrix(
        tmp_path, INCOMPLETE, EXTRA_COLUMNS, log="x4", flip=2, **options, **ALL_OPTIONS
    )
    actual, scores = await report.get_summary(), await report.get_scores()
    weights = WEIGHTS if weight else np.ones(ROW_COUNT)
    scored, fitted, rows = compute_expected_rows(missing, scale, weights)
    pca, n = ReferencePca(rows[fitted], scale, ddof, weights[fitted]), fitted.sum()
    pca.vectors[:, 1] *= -1
    pca.scores[:, 1] *= -1

    def assert_matches(values, expected):
        assert_close(values, expected, 1e-7 if missing == "iterative" else 1e-9)

    assert (actual["rows"]["matched"], actual["rows"]["used"]) == (ROW_COUNT, n)
    assert_matches(get_values(actual["components"], "eigenvalue"), pca.eigenvalues)
    assert_matches(get_values(actual["variables"], "sd"), pca.sd)
    assert_matches(
        get_values(actual["variables"], "cor"),
        [pca.compute_correlations(x)[:AXIS_COUNT] for x in pca.rows.T],
    )
    covariance = (
        np.cov(np.c_[pca.rows, EXTRA_COLUMNS["s"][fitted]].T, aweights=pca.shares, ddof=0)
        * n
        / (n - ddof)
    )
    assert_matches(actual["matrices"]["covariance"], covariance[:5, :5])
    unit = 1 if scale else np.sqrt(covariance[5, 5])
    assert_matches(
        actual["sup_variables"][0]["coord"],
        pca.compute_correlations(EXTRA_COLUMNS["s"][fitted])[:AXIS_COUNT] * unit,
    )

    projected, kept_scores = pca.standardise(rows[scored]) @ pca.vectors, pca.scores[:, :AXIS_COUNT]
    assert (get_values(scores, "rowid") == np.flatnonzero(scored) + 1).all()
    assert (get_values(scores, "supplementary") == ~fitted[scored]).all()
    assert_matches(stack_axes(scores, "pc{}", AXIS_COUNT), projected[:, :AXIS_COUNT])
    assert_matches(
        stack_axes(scores, "pc{}_cos2", AXIS_COUNT),
        projected[:, :AXIS_COUNT] ** 2 / (projected**2).sum(1)[:, None],
    )
    assert_matches(
        get_values(scores, "t2"), (projected**2 / pca.eigenvalues)[:, :AXIS_COUNT].sum(axis=1)
    )
    assert_matches(
        get_values(scores, "residual"), np.linalg.norm(projected[:, AXIS_COUNT:], axis=1)
    )
    contrib, parts = (
        stack_axes(scores, "pc{}_contrib", AXIS_COUNT),
        pca.shares[:, None] * kept_scores**2,
    )
    assert_matches(contrib[fitted[scored]], 100 * parts / parts.sum(axis=0))
    assert np.isnan(contrib[~fitted[scored]]).all()

    between = 0
    for level in actual["groups"][0]["levels"]:
        members = EXTRA_COLUMNS["kind"][fitted] == level["value"]
        assert_matches(
            level["coord"], centre := np.average(kept_scores[members], 0, pca.shares[members])
        )
        assert_matches(level["v_test"], pca.compute_v_test(members, kept_scores))
        drawn = EXTRA_COLUMNS["kind"][scored] == level["value"]  # supplementary rows too
        within = np.cov(projected[drawn, :2].T, aweights=weights[scored][drawn], ddof=0)
        values = np.linalg.eigvalsh(within)[::-1] * drawn.sum() / (drawn.sum() - 1)
        assert_matches(level["ellipse"]["concentration"], np.sqrt(-2 * np.log(0.05) * values))
        between += pca.shares[members].sum() * centre**2
    assert_matches(actual["groups"][0]["eta2"], between / parts.sum(axis=0))

    counts, numbers = weights[fitted].astype(int), get_values(scores, "cluster")
    linkage = hierarchy.linkage(np.repeat(kept_scores, counts, axis=0), "ward")
    expected_clusters = hierarchy.fcluster(linkage, 4, "maxclust")
    assert (
        len(set(zip(np.repeat(numbers[fitted[scored]], counts), expected_clusters, strict=True)))
        == 4
    )
    assert_matches(sum(actual["clusters"]["heights"]), pca.eigenvalues[:AXIS_COUNT].sum())
    assert len(actual["clusters"]["items"]) == 4
    for item in actual["clusters"]["items"]:
        members = numbers[fitted[scored]] == item["number"]
        assert_matches(list(item["v_test"].values()), pca.compute_v_test(members, pca.rows))
    offsets = projected[~fitted[scored], None, :AXIS_COUNT] - get_values(
        actual["clusters"]["items"], "coord"
    )
    assert (numbers[~fitted[scored]] == (offsets**2).sum(axis=2).argmin(axis=1) + 1).all()

    rotated, masses = (
        stack_axes(scores, "rc{}", AXIS_COUNT)[fitted[scored]],
        pca.shares * n / (n - ddof),
    )
    assert_matches(rotated.T * masses @ rotated, np.eye(AXIS_COUNT))
    assert_matches(
        list(actual["rotation"]["loadings"].values()), pca.standardised.T * masses @ rotated
    )


async def test_flip_reverses_an_axis_and_keeps_the_rotation(tmp_path):
    report = Report.from_matrix(tmp_path, COMPLETE, EXTRA_COLUMNS, **ALL_OPTIONS)
    plain, flipped = await report.get_summary(), await report.get_summary(flip=1)
    before, after = plain["description"][0], flipped["description"][0]
    assert [r["key"] for r in after["high_rows"]] == [r["key"] for r in before["low_rows"]]
    for part, measure in [("variables", "cor"), ("categories", "estimate")]:
        assert_close(get_values(after[part], measure), -get_values(before[part], measure)[::-1])
    assert_close(*(list(actual["rotation"]["loadings"].values()) for actual in (plain, flipped)))
    angles = [actual["groups"][0]["levels"][0]["ellipse"]["angle"] for actual in (plain, flipped)]
    assert sum(angles) == pytest.approx(180)
    assert (await report.get_row(3, flip=1))["coord"][0] == -(await report.get_row(3))["coord"][0]


async def test_the_returned_options_repeat_the_analysis(tmp_path):
    first = Report.from_matrix(
        tmp_path, INCOMPLETE, EXTRA_COLUMNS, column=[], exclude="x2", weight="w", missing="mean"
    )
    actual = await first.get_summary(sup_where="x0 > 32", flip=2, clusters="auto", group="")
    options = {name: "" if v in (None, []) else v for name, v in actual["options"].items()}
    repeated = await Report(first.site, "t", **options).get_summary()
    assert actual["rows"]["supplementary"] == (INCOMPLETE[:, 0] > 32).sum() > 0
    assert {**repeated, "left_out": None} == {**actual, "left_out": None}


async def test_a_row_of_weight_zero_is_supplementary(tmp_path):
    weights = np.r_[0, np.nan, WEIGHTS[2:]]
    report = Report.from_matrix(tmp_path, COMPLETE, {"w": weights}, weight="w")
    actual, scores = await report.get_summary(), await report.get_scores()
    assert [(d["reason"], d["count"]) for d in actual["rows"]["dropped"]] == [("no_weight", 1)]
    assert [(row["rowid"], row["supplementary"]) for row in scores[:2]] == [(1, 1), (3, 0)]
    expected = ReferencePca(COMPLETE[2:], weights=WEIGHTS[2:]).eigenvalues
    assert_close(get_values(actual["components"], "eigenvalue"), expected)


@pytest.mark.parametrize(
    "options, expected",
    [
        ({"weight": "debt"}, "negative"),
        ({"sup_column": "x0"}, "both active and supplementary"),
        ({"rotate": "varimax", "components": 1}, "rotation needs"),
        ({"flip": 6}, "no axis 6"),
        ({"extra": "ellipses", "group": "debt", "x": 2}, "two different axes"),
        ({"sup_where": "1"}, "at least 3 rows"),
        ({"sup_column": "debt", "log": "debt"}, "logarithm"),
    ],
)
async def test_meaningless_combinations(tmp_path, options, expected):
    report = Report.from_matrix(tmp_path, COMPLETE, {"debt": WEIGHTS - 2})
    assert expected in (await report.get_summary(400, **options))["error"]


def is_too_degenerate(rows, weights, options):
    """Whether the complete, active rows are too few, or span less than a plane."""
    active = ~np.isnan(rows).any(axis=1)
    active[0] &= not options["sup_row"]
    if options["weight"]:
        active &= weights > 0
    if active.sum() < 3:
        return True
    offsets = rows[active] - rows[active][0]
    ranges = np.abs(offsets).max(axis=0)
    return np.linalg.matrix_rank(offsets / np.where(ranges, ranges, 1), tol=1e-4) < 2


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(st.integers(0, 10**9))
async def test_degenerate_tables_keep_the_identities(seed):
    """Few rows, with ties and missing values: collinearity, equal eigenvalues, central rows."""
    random = np.random.default_rng(seed)
    count, width = random.integers(4, 12), random.integers(2, 7)
    rows = random.choice([1, 2, 3, np.nan], (count, width), p=[0.4, 0.3, 0.22, 0.08])
    rows = (rows + random.choice([0, 0, 1e8], width)) * random.choice([1, 1, 1e-3, 1e6], width)
    extra_columns = {
        name: random.choice([0, 1, 1, 2, 5, 1000, np.nan], count) for name in EXTRA_COLUMNS
    }
    choices = {
        "missing": ["drop", "mean", "iterative"],
        "scale": [0, 1],
        "ddof": [0, 1],
        "weight": ["", "w"],
        "sup_row": ["", "1"],
        "clusters": ["", "auto", "2"],
        "rotate": ["", "", "varimax"],
        "components": [2, 3, 9],
    }
    options = ALL_OPTIONS | {name: random.choice(values) for name, values in choices.items()}
    with TemporaryDirectory() as directory:
        report = Report.from_matrix(Path(directory), rows, extra_columns, **options)
        response = await report.site.get(report.build_url(".json"))
        if not (actual := parse_strict_json(response.text))["ok"]:
            assert response.status_code == 400
            assert is_too_degenerate(rows, extra_columns["w"], options), actual
            reject()  # so that this example does not count as one that checked the identities
        scores, kept_scores = await report.get_scores(), actual["options"]["components"]
        row = await report.get_row(scores[-1]["rowid"])
    dropped = sum(item["count"] for item in actual["rows"]["dropped"])
    assert len(scores) + dropped == actual["rows"]["matched"] == count
    # Imputation can leave an axis as thin as the cells' own rounding, whose scores are noise.
    axis_count = (get_values(actual["components"], "percent")[:kept_scores] > 1e-7).sum()
    assert_close(row["coord"][:axis_count], stack_axes(scores, "pc{}", axis_count)[-1], 1e-6)
    assert_close(
        np.nansum(stack_axes(scores, "pc{}_contrib", axis_count), axis=0), [100] * axis_count, 1e-5
    )
    if kept_scores == len(actual["components"]):
        assert_close(
            get_values(actual["variables"], "cos2").sum(axis=1), [1] * len(row["variables"]), 1e-5
        )
