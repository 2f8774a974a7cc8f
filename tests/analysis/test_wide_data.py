"""Wide data through HTTP: only the leading axes are computed, and every page still works."""

import numpy as np
import pytest
from method_support import ReferencePca, Report, assert_close, get_values
from support import Site, add_table

from datasette_acp.decomposition import truncated
from datasette_acp.report.pages import SECTIONS


def generate_vectors(row_count, length):
    generator = np.random.default_rng(0)
    factors = generator.standard_normal((row_count, 6)) * np.linspace(0.5, 0.2, 6)
    noise = generator.standard_normal((row_count, length))
    return (factors @ generator.standard_normal((6, length)) + noise + 3).astype("<f4")


def create_report(directory, vectors):
    rows = [(i, v.tobytes(), "ab"[i % 2], 1 + i % 3) for i, v in enumerate(vectors, 1)]
    definition = "(id integer primary key, embedding blob, kind text, mass integer)"
    path = add_table(
        directory / "data.db", "t", ["id", "embedding", "kind", "mass"], rows, definition
    )
    return Report(Site(path, plugin={"workers": 0}), "t", vector="embedding")


VECTORS = generate_vectors(300, 80)
EXPECTED = ReferencePca(VECTORS.astype(float), scale=False)


@pytest.fixture
def report(tmp_path, monkeypatch):
    """With a lower threshold, so that the tests are fast."""
    monkeypatch.setattr(truncated, "MAX_FULL_SOLVER_SIZE", 64)
    report = create_report(tmp_path, VECTORS)
    yield report
    report.site.close()


@pytest.mark.parametrize("row_count, axis_count", [(1030, 5), (200, 199)])
async def test_truncation_starts_past_1024_rows_and_variables(tmp_path, row_count, axis_count):
    report = create_report(tmp_path, vectors := generate_vectors(row_count, 1026))
    summary, expected = await report.get_summary(), ReferencePca(vectors.astype(float), scale=False)
    percent = 100 * expected.eigenvalues / expected.eigenvalues.sum()
    assert_close(get_values(summary["components"], "percent"), percent[:axis_count], 1e-6)
    assert_close(get_values(summary["variables"], "eigenvector"), expected.vectors[:, :5], 1e-6)
    assert ("message" in summary["keep"]) == (summary["keep"]["recommended"] is None)


async def test_the_spectrum_is_computed_on_request(report):
    complete = await report.get_summary(extra="spectrum")
    assert_close(get_values(complete["components"], "eigenvalue"), EXPECTED.eigenvalues)
    assert complete["keep"]["recommended"] > 5
    summary = await report.get_summary()
    assert len(summary["components"]) == 5
    assert summary["keep"]["recommended"] is summary["keep"]["rules"]["kaiser"] is None
    assert "_extra=spectrum" in summary["keep"]["message"]
    assert "_extra=spectrum" in (await report.site.get(report.build_url(""))).text


@pytest.mark.parametrize(
    "options, axis_count", [({"components": 9}, 9), ({"y": 7}, 7), ({"flip": 6}, 6)]
)
async def test_options_raise_the_axis_count(report, options, axis_count):
    actual = get_values((await report.get_summary(**options))["components"], "eigenvalue")
    assert_close(actual, EXPECTED.eigenvalues[:axis_count], 1e-6)


async def test_results_agree_with_the_complete_model(report):
    options = {"weight": "mass", "scale": 1, "group": "kind", "clusters": 3, "rotate": "promax"}
    actual = await report.get_summary(extra="outliers", **options)
    expected = await report.get_summary(extra="outliers,adequacy,matrices,reliability", **options)
    assert (len(actual["components"]), len(expected["components"])) == (5, 80)
    assert expected["adequacy"]["kmo"] > 0.5 and expected["reliability"]["alpha"] > 0.5
    for section, key in [
        ("outliers", "residual_limit"),
        ("outliers", "t2_limit"),
        ("rotation", "variance"),
        ("clusters", "heights"),
    ]:
        assert_close(actual[section][key], expected[section][key], 1e-6)


@pytest.mark.parametrize(
    "options", [{"weight": "mass"}, {"x": "rc2", "y": "rc1", "rotate": "varimax"}, {"x": 8}]
)
async def test_every_page_and_figure_works(report, options):
    pages = [path and f"/{path}" for path in SECTIONS]
    figures = [f"/{name}.svg" for name in ("scree", "circle", "rows", "biplot", "correlations")]
    for suffix in [*pages, *figures, "/row/3", "/row/3.json", "/scores.csv"]:
        url = report.build_url(suffix, clusters=3, extra="quality,outliers,bootstrap", **options)
        response = await report.site.get(url)
        assert response.status_code == 200, suffix
