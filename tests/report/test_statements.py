"""Generated sentences must agree with the numbers, on pages, in JSON and in a terminal."""

import html
import re
import shutil

import numpy as np
import pytest
from click.testing import CliRunner
from datasette.cli import cli
from support import ROOT, Site, add_table, fetch_rows

from datasette_acp.decomposition.distances import compute_max_share
from datasette_acp.messages import choose_distinct_format, get_translator

HEIGHTS_AND_WEIGHTS = [(160, 55), (170, 65), (172, 68), (180, 80), (175, 75), (158, 50)]
NOISE = "No axis stands out from noise"


async def fetch_text(site, path):
    page = await site.get(path)
    assert page.status_code == 200, page.text
    without_figures = re.sub(r"(?s)<(svg|script|select).*?</\1>", "", page.text)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", without_figures)).split())


def run_command(*arguments):
    result = CliRunner().invoke(cli, ["acp", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def write_matrix(tmp_path, matrix, table="t"):
    names = [f"v{index}x" for index in range(matrix.shape[1])]
    return add_table(tmp_path / "d.db", table, names, matrix.tolist())


async def list_dominant_rows(site, path):
    warnings = (await site.get_json(path))["warnings"]
    return [warning for warning in warnings if warning["code"] == "dominant_row"]


@pytest.mark.parametrize("scale", [0, 1])
async def test_a_slight_axis_is_described_as_a_contrast(tmp_path, scale):
    path = add_table(tmp_path / "d.db", "t", ["height", "weight"], HEIGHTS_AND_WEIGHTS)
    text = await fetch_text(Site(path), f"/d/t/-/pca?_scale={scale}")
    assert "Top High height relative to weight" in text
    assert "Bottom High weight relative to height" in text
    assert "Axis 2 is slight" in text and "Axis 1 is slight" not in text
    sentence = "sets “height” (high) against “weight” (low). Axis 2 is slight"
    assert sentence in await fetch_text(Site(path), f"/d/t/-/pca/axes?_scale={scale}")
    assert sentence in run_command(path, "t", "--scale", scale)


async def test_a_coordinate_made_of_cancelling_pulls_names_both(tmp_path):
    path = add_table(tmp_path / "d.db", "t", ["height", "weight"], HEIGHTS_AND_WEIGHTS)
    text = await fetch_text(Site(path), "/d/t/-/pca/row/1")
    assert "on axis 1, mainly because of low values of “height” and “weight”" in text
    assert "low values of “height” is largely offset by low values of “weight”" in text


@pytest.mark.parametrize(
    ("option", "value", "expected"),
    [
        ("weight", "body_mass_g", "Rows are weighted by “body_mass_g”"),
        ("log", "body_mass_g", "Logarithms replace the values of “body_mass_g”."),
        ("ddof", "1", "Variances are divided by n − 1."),
        ("sup_row", "1", "1 more row is shown without shaping the axes."),
        ("na_value", "181", "Also read as missing: “181”."),
    ],
)
async def test_the_headline_states_options_that_change_the_fit(data, site, option, value, expected):
    text = await fetch_text(site, f"/data/penguins/-/pca?_{option}={value}")
    assert text.index(expected) < text.index("← Left")
    assert expected not in await fetch_text(site, "/data/penguins/-/pca")
    assert expected in run_command(data, "penguins", "--" + option.replace("_", "-"), value)


@pytest.mark.parametrize("query", ["_clusters=auto", "_clusters=4&_exclude=Rank&_exclude=Points"])
async def test_a_typical_row_is_never_an_outlier(site, query):
    base = "/data/decathlon/-/pca"
    outlier_count = 0
    for cluster in (await site.get_json(f"{base}.json?{query}"))["clusters"]["items"]:
        typical = [row["key"] for row in cluster["typical_rows"]]
        for key in {*typical, *(row["key"] for row in cluster["paragons"])}:
            text = await fetch_text(site, f"{base}/row/{key}?{query}")
            assert ("It is an outlier" in text) == (key not in typical)
            outlier_count += key not in typical
    assert outlier_count


async def test_a_share_below_the_target_does_not_print_as_the_target(tmp_path):
    # Orthogonal centred columns whose variances are these percentages.
    basis = np.linalg.qr(np.c_[np.ones(30), np.random.default_rng(0).normal(size=(30, 4))]).Q
    path = write_matrix(tmp_path, basis[:, 1:] * np.sqrt([50, 29.97, 15, 5.03]))
    assert "shows 79.97% of" in await fetch_text(Site(path), "/d/t/-/pca?_scale=0")
    assert "holds 79.97% of" in run_command(path, "t", "--scale", 0)


@pytest.mark.parametrize(
    ("value", "expected"),
    [(79.94, "79.9%"), (79.9996, "79.9996%"), (80 - 1e-12, "80.0%"), (80.04, "80.0%")],
)
def test_percentages_near_the_target(value, expected):
    assert get_translator("en").format_number(value, "%") == expected


def test_a_measure_is_printed_apart_from_its_limit():
    assert choose_distinct_format(14.93, 14.91, 3, "g") == ".4g"


def test_the_largest_share_matches_grubbs_table():
    # Two-sided 5% critical value for 20 observations (Grubbs and Beck, 1972): G = 2.709.
    assert np.sqrt(19 * compute_max_share(20, 1, 0.05)) == pytest.approx(2.709, abs=1e-3)


async def test_only_a_row_beyond_chance_is_reported_as_a_mistake(tmp_path):
    generator = np.random.default_rng(0)
    while True:
        matrix = generator.normal(size=(24, 6))
        left_vectors = np.linalg.svd((matrix - matrix.mean(0)) / matrix.std(0)).U
        if (left_vectors[:, :3] ** 2).max() > 0.5:
            break
    write_matrix(tmp_path, matrix, "clean")
    matrix[3, 2:4] = 5000
    site = Site(write_matrix(tmp_path, matrix, "mistyped"))
    assert not await list_dominant_rows(site, "/d/clean/-/pca.json")
    assert "4" in [each["row"] for each in await list_dominant_rows(site, "/d/mistyped/-/pca.json")]


async def test_imputed_values_are_marked_in_the_steps(tmp_path):
    rows = [*HEIGHTS_AND_WEIGHTS, (165, None)]
    site = Site(add_table(tmp_path / "d.db", "t", ["height", "weight"], rows))
    text = await fetch_text(site, "/d/t/-/pca/steps?_missing=mean")
    assert "7 165 65.5 (imputed)" in text and text.count("(imputed)") == 2
    assert "depends on imputed values" in await fetch_text(site, "/d/t/-/pca/row/7?_missing=mean")


async def test_imputed_values_are_marked_in_outliers_and_comparisons(tmp_path):
    site = Site(
        add_table(tmp_path / "d.db", "t", ["height", "weight"], [*HEIGHTS_AND_WEIGHTS, (190, None)])
    )
    query = "_missing=mean&_components=1"
    assert "weight (imputed, 50%)" in await fetch_text(site, f"/d/t/-/pca/outliers?{query}")
    outliers = (await site.get_json(f"/d/t/-/pca.json?{query}&_extra=outliers"))["outliers"]
    assert {row["key"] for row in outliers["worst"] if row["imputed_columns"]} == {"7"}
    text = await fetch_text(site, f"/d/t/-/pca/row/1?{query}&_compare=7")
    assert "Imputed in one of these rows: “weight”." in text


async def test_a_total_column_does_not_make_the_variables_look_unrelated(site):
    text = await fetch_text(site, "/data/decathlon/-/pca/variables?_disable=all")
    assert "KMO cannot tell" in text and "little sign of common factors" not in text


async def test_a_logarithm_is_named_wherever_it_is_reported(data, site):
    text = await fetch_text(site, "/data/penguins/-/pca/outliers?_log=body_mass_g")
    assert "ln(body_mass_g) (" in text and "body_mass_g (" not in text
    summary = await site.get_json("/data/penguins/-/pca.json?_log=body_mass_g")
    assert [v.get("analysed_as") for v in summary["variables"]] == [None] * 3 + ["ln(body_mass_g)"]
    assert "\n  ln(body_mass_g) " in run_command(data, "penguins", "--log", "body_mass_g")


async def test_axes_are_complete_or_the_omission_is_noted(site):
    base, query = "/data/decathlon/-/pca", "_exclude=Rank&_exclude=Points"
    assert "Axis 10 " in await fetch_text(site, f"{base}/row/1?{query}")
    for page in ("axes", "variables", "steps"):
        text = await fetch_text(site, f"{base}/{page}?{query}&_components=10")
        assert "Only the first 8 of 10 axes" in text


async def test_noise_is_called_noise(tmp_path, site):
    path = write_matrix(tmp_path, np.random.default_rng(0).normal(size=(6, 300)))
    text = await fetch_text(Site(path), "/d/t/-/pca")
    assert NOISE in text and "axes to reach 80%" not in text
    assert NOISE in (await Site(path).get_json("/d/t/-/pca.json"))["keep"]["warning"]
    assert NOISE in run_command(path, "t")
    assert "too few rows for a limit" in await fetch_text(Site(path), "/d/t/-/pca/outliers")
    assert NOISE not in await fetch_text(site, "/data/decathlon/-/pca")


async def test_an_axis_shared_by_many_weakly_correlated_columns_is_not_slight(tmp_path):
    generator = np.random.default_rng(0)
    matrix = generator.normal(size=(2000, 40)) + 0.4 * generator.normal(size=(2000, 1))
    assert "Axis 1 is slight" not in await fetch_text(
        Site(write_matrix(tmp_path, matrix)), "/d/t/-/pca"
    )


async def test_a_row_that_dominates_by_its_weight_is_not_called_a_mistake(tmp_path):
    # Ordinary rows; the first is made influential by its weight alone.
    matrix = np.c_[np.random.default_rng(0).normal(size=(200, 3)), np.ones(200)]
    matrix[0] = [2.5, 2.5, 2.5, 40]
    site = Site(write_matrix(tmp_path, matrix))
    (warning,) = await list_dominant_rows(site, "/d/t/-/pca.json?_weight=v3x")
    assert warning["message"].startswith("With its weight, row “1” alone makes")


async def test_a_dropped_row_gets_no_advice_that_is_already_applied(site):
    error = await site.get_json("/data/penguins/-/pca/row/4.json?_missing=mean", status=404)
    assert "_missing" not in error["error"]


async def test_a_ranking_on_categories_names_the_levels_at_its_top(tmp_path):
    site = Site(shutil.copy(ROOT / "demo.db", tmp_path))
    text = await fetch_text(site, "/demo/tea/-/pca/ranking")
    assert "At the top · bought_at: chain store+tea shop" in text


async def test_embeddings_are_not_explained_by_dimension_numbers(tmp_path):
    path = shutil.copy(ROOT / "tests" / "embeddings" / "notes.db", tmp_path)
    first, second = fetch_rows(
        path, "select collection_id || ',' || id as key from embeddings limit 2"
    )
    for page in (f"row/{first['key']}?_compare={second['key']}", "outliers", "steps", "axes"):
        assert "embedding[" not in await fetch_text(Site(path), f"/notes/embeddings/-/pca/{page}")
    assert "embedding[" not in run_command(path, "embeddings")
