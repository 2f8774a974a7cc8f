"""Every key of every FactoMineR case, and both worked examples, through HTTP.

Signs are compared as they are: the reference files follow the same sign rule.
"""

import json

import numpy as np
import pytest
from method_support import Report, assert_close, get_values, stack_axes
from support import REFERENCE, Site, add_reference, add_table

CASES = sorted(path.stem for path in REFERENCE.glob("*.json"))
INPUTS = {"data", "source", "options"}


class Case:
    """One method for each key. Each pops the fields that it compares, so none is skipped."""

    def __init__(self, site, expected):
        inputs = expected["options"]
        self.axes = min(5, len(expected["eigenvalues"]))
        self.tolerance = 1e-8 if inputs["missing"] == "iterative" else 1e-9
        self.report = Report(
            site,
            expected["data"].removesuffix(".csv"),
            column=inputs.pop("columns"),
            scale=int(inputs.pop("scale")),
            row_label=inputs.pop("label") or "",
            sup_column=inputs.pop("sup_columns"),
            group=inputs.pop("groups") or "",
            weight=inputs.pop("weight") or "",
            sup_row=inputs.pop("sup_rows"),
            missing=inputs.pop("missing"),
            disable="no_values",  # FactoMineR keeps a row with no observed value
        )
        assert not inputs

    async def load_results(self):
        self.summary = await self.report.get_summary()
        self.rows = await self.report.get_scores(extra="quality")

    def assert_fields_close(self, actual, expected):
        assert actual.keys() >= expected.keys()
        for key, values in expected.items():
            assert_close(actual[key], values, self.tolerance)

    def assert_items_close(self, actual, expected):
        assert actual.keys() == expected.keys()
        for name in expected:
            self.assert_fields_close(actual[name], expected[name])

    def assert_rows_close(self, actual, expected):
        for row, reference in zip(actual, expected, strict=True):
            patterns = {"coord": "pc{}", "cos2": "pc{}_cos2", "contrib": "pc{}_contrib"}
            arrays = {key: stack_axes([row], name, self.axes)[0] for key, name in patterns.items()}
            self.assert_fields_close(
                {"row": row["rowid"], "dist": row["dist"], **arrays}, reference
            )

    async def check_n(self, expected):
        assert self.summary["rows"]["used"] == expected

    async def check_eigenvalues(self, expected):
        assert_close(get_values(self.summary["components"], "eigenvalue"), expected, self.tolerance)

    async def check_variables(self, expected):
        self.assert_items_close(index_by_name(self.summary["variables"]), expected)

    async def check_sup_variables(self, expected):
        self.assert_items_close(index_by_name(self.summary["sup_variables"]), expected)

    async def check_individuals(self, expected):
        self.assert_rows_close(
            [row for row in self.rows if not row.get("supplementary")][:60], expected
        )

    async def check_sup_individuals(self, expected):
        self.assert_rows_close([row for row in self.rows if row.get("supplementary")], expected)

    async def check_categories(self, expected):
        assert index_by_name(self.summary["groups"]).keys() == expected.keys()
        for group in self.summary["groups"]:
            for level in expected[group["name"]].values():
                level["v_test"] = level.pop("v_test_rescaled", level["v_test"])
            self.assert_items_close(
                index_by_name(group["levels"], "value"), expected[group["name"]]
            )

    async def check_eta2(self, expected):
        self.assert_fields_close(
            {group["name"]: group["eta2"] for group in self.summary["groups"]}, expected
        )

    async def check_dimdesc(self, expected):
        axes = (await self.report.get_summary(extra="description"))["description"][:3]

        def stack_links(part, key):
            links = [index_by_name(axis[part], key) for axis in axes]
            return {
                name: {field: [axis[name][field] for axis in links] for field in link}
                for name, link in links[0].items()
            }

        (levels,) = expected.pop("categories").values()
        for actual, reference in [
            (stack_links("variables", "name"), expected.pop("variables")),
            (stack_links("groups", "name"), expected.pop("groups")),
            (stack_links("categories", "value"), levels),
        ]:
            self.assert_items_close(actual, reference)
            for name in reference:  # an absolute tolerance would pass any tiny p-value
                np.testing.assert_allclose(
                    actual[name]["p_value"], reference[name]["p_value"], 1e-8
                )
        assert not expected

    async def check_ellipses(self, expected):
        groups = index_by_name((await self.report.get_summary(extra="ellipses"))["groups"])
        for name, levels in expected.items():
            actual = {
                level["value"]: {
                    "n": level["n"],
                    "concentration_semi_axes": level["ellipse"]["concentration"],
                    "confidence_semi_axes": level["ellipse"]["confidence"],
                    **level["ellipse"],
                }
                for level in groups[name]["levels"]
            }
            self.assert_items_close(actual, levels)

    async def check_hcpc(self, expected):
        options = {"clusters": expected.pop("k"), "components": expected.pop("components")}
        actual = (await self.report.get_summary(**options))["clusters"]
        rows = await self.report.get_scores(**options)
        assert [row["cluster"] for row in rows] == expected.pop("clusters")
        assert_close(actual["heights"], expected.pop("heights"))
        suggested = (await self.report.get_summary(clusters="auto"))["clusters"]["k"]
        assert suggested == actual["suggested_k"] == expected.pop("suggested_k")
        items = index_by_name(actual["items"], "number")
        paragons = {n: [int(row["key"]) for row in item["paragons"]] for n, item in items.items()}
        assert paragons == expected.pop("paragons")
        self.assert_items_close(
            {n: item["v_test"] for n, item in items.items()}, expected.pop("v_test")
        )
        assert not expected

    async def check_varimax(self, expected):
        self.tolerance = 1e-5
        options = {"rotate": "varimax", "components": expected.pop("components")}
        actual = (await self.report.get_summary(**options))["rotation"]
        scores = stack_axes(await self.report.get_scores(**options), "rc{}", options["components"])
        # Order and signs are arbitrary: find the signed permutation between the two.
        permutation = np.round(np.array(actual["matrix"]).T @ expected["rotation"])
        assert_close(permutation @ permutation.T, np.eye(len(permutation)))
        assert_close(actual["matrix"] @ permutation, expected.pop("rotation"), 1e-5)
        assert_close(actual["variance"] @ abs(permutation), expected.pop("variance"), 1e-5)
        self.assert_fields_close(
            {n: row @ permutation for n, row in actual["loadings"].items()},
            expected.pop("loadings"),
        )
        assert_close(scores @ permutation, get_values(expected.pop("scores"), "coord"), 1e-5)
        assert not expected

    async def check_kmo(self, expected):
        actual = (await self.report.get_summary(extra="adequacy"))["adequacy"]
        self.assert_fields_close(actual["kmo_by_variable"], expected.pop("variables"))
        self.assert_fields_close({"overall": actual["kmo"]}, expected)

    async def check_bartlett(self, expected):
        actual = (await self.report.get_summary(extra="adequacy"))["adequacy"]["bartlett"]
        assert actual == pytest.approx(expected, rel=1e-9, abs=0)

    async def check_imputation(self, expected):
        assert expected.pop("components") == 2
        actual = {}
        for key in [row["rowid"] for row in self.rows if row["imputed"]]:
            cells = (await self.report.get_row(key))["variables"]
            actual |= {(key, cell["name"]): cell["value"] for cell in cells if cell["imputed"]}
        reference = {(cell["row"], cell["column"]): cell["value"] for cell in expected.pop("cells")}
        assert actual == pytest.approx(reference, abs=1e-5)
        assert not expected


def index_by_name(items, key="name"):
    return {"(missing)" if item[key] is None else str(item[key]): item for item in items}


@pytest.mark.parametrize("as_text", [False, True], ids=["numbers", "text"])
@pytest.mark.parametrize("name", CASES)
async def test_reference_case(tmp_path, name, as_text):
    expected = json.loads((REFERENCE / f"{name}.json").read_text())
    path = add_reference(tmp_path / "data.db", expected["data"].removesuffix(".csv"), as_text)
    case = Case(Site(path), expected)
    await case.load_results()
    for key in [key for key in expected if key not in INPUTS]:
        await getattr(case, f"check_{key}")(expected[key])


async def test_height_and_weight(tmp_path):
    people = [(160, 55), (170, 65), (172, 68), (180, 80), (175, 75), (158, 50)]
    site = Site(add_table(tmp_path / "data.db", "people", ["height", "weight"], people))
    report = Report(site, "people", scale=0, ddof=1)
    actual = await report.get_summary(extra="matrices")
    approx = pytest.approx
    assert get_values(actual["variables"], "mean") == approx([169.167, 65.5], abs=5e-4)
    covariance = np.array([[73.7667, 97.7], [97.7, 131.5]])
    assert np.array(actual["matrices"]["covariance"]) == approx(covariance, abs=5e-5)
    assert get_values(actual["components"], "eigenvalue") == approx([204.5086, 0.7580], abs=5e-5)
    assert get_values(actual["components"], "percent") == approx([99.63, 0.37], abs=5e-3)
    # Two published figures are a unit off in their last digit, so solve by hand as well.
    (a, b), (_b, d) = np.cov(np.transpose(people))
    roots = np.roots([1, -(a + d), a * d - b * b])
    closed_form = np.array([b, roots[0] - a])
    vector = get_values(actual["variables"], "eigenvector")[:, 0]
    assert_close(vector, closed_form / np.linalg.norm(closed_form))
    assert vector == approx([0.5986, 0.8011], abs=1e-4)
    assert (await report.get_scores())[0]["pc1"] == approx(-13.898, abs=5e-4)
    by_n = await report.get_summary(ddof=0)
    assert_close(get_values(by_n["components"], "eigenvalue"), roots * 5 / 6)
    assert get_values(by_n["components"], "eigenvalue") == approx([170.4238, 0.6317], abs=1e-4)


async def test_euromarket(site):
    report, approx = Report(site, "euromarket_synthetic"), pytest.approx
    actual = await report.get_summary()
    variables = actual["variables"]
    assert list(index_by_name(variables)) == ["age", "revenu", "achats", "enfants"]
    assert get_values(variables, "mean") == approx([40.06, 107639.48, 316.945, 1.82], rel=1e-5)
    assert get_values(variables, "sd") == approx(
        [9.34111, 29615.79478, 207.12912, 1.03325], rel=1e-5
    )
    assert get_values(actual["components"], "eigenvalue")[:2] == approx([1.810, 1.290], abs=0.002)
    assert get_values(variables, "cos2").sum(axis=1) == approx(1)

    published = np.array([-1.286, 2.822, 1.569, 0.350])
    signs = np.sign((await report.get_row(1))["coord"] * published)
    report.options["flip"] = (np.flatnonzero(signs < 0) + 1).tolist()
    variables = (await report.get_summary())["variables"]
    vector, cor = get_values(variables, "eigenvector")[:, 0], get_values(variables, "cor")
    assert vector == approx([0.1200, -0.3825, -0.6115, -0.6822], abs=0.003)
    assert cor[:, 0] == approx([0.161, -0.515, -0.823, -0.918], abs=0.003)
    assert cor[:, 1] == approx([0.863, 0.707, -0.200, -0.065], abs=0.003)
    first, second = await report.get_row(1, compare=2), await report.get_row(2)
    standardised = get_values(first["variables"], "standardised")
    assert standardised == approx([1.1712, 2.9798, -0.8053, 1.1420], abs=1e-4)
    assert first["d2"] == approx(7.784, abs=0.001)
    assert sum(first["d2_terms"].values()) == approx(first["d2"])
    assert first["coord"] == approx(published, abs=0.01)
    assert first["cos2"] == approx([0.135, 0.653, 0.202, 0.010], abs=0.003)
    assert second["coord"] == approx([0.023, 0.464, 0.881, 0.164], abs=0.01)
    assert second["cos2"] == approx([0.001, 0.211, 0.762, 0.026], abs=0.003)
