"""What the report offers and prints for columns and rows."""

import re

import numpy as np
import pytest
from click.testing import CliRunner
from datasette.cli import cli
from method_support import Report, make_correlated_matrix
from panel_support import BASE, add_panel
from support import ROOT_ACTOR, Site, add_table
from survey_support import make_report, make_survey
from svg_reading import ParsedSvg


async def test_a_panels_map_labels_each_entity_once(tmp_path):
    site = Site(add_panel(tmp_path / "data.db"))
    for query in ("", "_viewport=-10,-20,10,20"):
        labels = ParsedSvg(await site.get(f"{BASE}/rows.svg?_color=none&{query}")).get_labels()
        countries = [label.rpartition(" ")[0] for label in labels]
        assert len(countries) == len(set(countries)) >= 5


async def test_colour_by_samples_a_sorted_column_from_the_whole_table(tmp_path):
    index = np.arange(6000)
    columns = {
        "region": [f"region {code}" for code in index // 1200],
        "town": [f"town {code}" for code in np.where(index < 1000, index // 250, index)],
        "year": np.where(index < 1000, 1700, 1700 + index // 20),
    }
    report = Report.from_matrix(tmp_path, make_correlated_matrix(6000, 3), columns, group="")
    page = (await report.site.get(report.build_url(""))).text
    menu = re.search(r'<select name="_color".*?</select>', page, re.DOTALL)[0]
    assert set(re.findall(r'value="(\w+)"', menu)) & set(columns) == {"region", "year"}
    assert (
        "region 4"
        in ParsedSvg(await report.site.get(report.build_url("/rows.svg", color="region"))).texts
    )
    assert (
        "year"
        in ParsedSvg(await report.site.get(report.build_url("/rows.svg", color="year"))).texts
    )


def test_the_command_names_a_blank_header_by_the_second_header_row(tmp_path):
    rows = [[*row, "yes", "yes", "F", "old"] for row in make_correlated_matrix(30, 3).tolist()]
    rows[0][2] = None
    header = ["Han Solo", "Yoda", "Boba Fett", "Episode I", "Episode IV", "Response", "Response"]
    path = add_table(
        tmp_path / "data.db",
        "t",
        ["Rate", "Like", "?_3", "Seen", "?_4", "Sex", "Age"],
        [header, *rows],
    )
    output = CliRunner().invoke(cli, ["acp", str(path), "t", "--rotate", "varimax"]).output
    assert "missing value (in “Boba Fett”)" in output
    assert re.findall(r"\?_\d.{0,13}", output) == ["?_4 (Episode IV)"]


@pytest.mark.parametrize(("numeric_count", "method"), [(0, "MCA"), (1, "FAMD"), (2, "PCA")])
async def test_titles_name_the_method(tmp_path, numeric_count, method):
    numbers = dict(zip("ab"[:numeric_count], make_correlated_matrix(200, 2).T, strict=False))
    report = make_report(tmp_path, make_survey() | numbers)
    for suffix in ("", "", "/axes", "/row/1"):
        page = (await report.site.get(report.build_url(suffix))).text
        assert f"<title>{method} of t</title>" in page
        assert f"<h1>{method} of t</h1>" in page
    await report.site.post(report.build_url("/save"), ROOT_ACTOR, json={"table": "scores"})
    assert f"from the {method} of “t”" in (await report.site.get("/data/scores", ROOT_ACTOR)).text
    output = tmp_path / "report.html"
    CliRunner().invoke(cli, ["acp", str(tmp_path / "data.db"), "t", "--html", str(output)])
    assert f"<h1>{method} of t</h1>" in output.read_text()


async def test_a_title_names_the_method_of_a_large_analysis(tmp_path):
    report = make_report(tmp_path, make_survey(50_000))
    assert "<h1>MCA of t</h1>" in (await report.site.get(report.build_url("/axes"))).text


async def test_a_ranking_says_that_it_ignores_the_rotation(tmp_path):
    report = Report.from_matrix(tmp_path, make_correlated_matrix(30, 4), rotate="varimax")
    assert "It is an unrotated axis" in (await report.site.get(report.build_url("/ranking"))).text
