"""Adjustments and remedies on pages and in the terminal. Each link does what it says."""

import html
import re

from click.testing import CliRunner
from datasette.cli import cli
from reading_support import NAMES, Table, append_columns, make_matrix

COUNTRIES = ["World", "France", "Peru", "Japan", "India", "Kenya", "Chile", "Spain"]


def make_table(directory):
    rows = append_columns(make_matrix(8), COUNTRIES, [3, 1, 4, 1, 5, 9, 2, 6])
    return Table(directory, [*NAMES, "<country>", "site"], rows)


async def follow_link(table, page, text):
    """The page behind the first link with this text, and its summary."""
    url = html.unescape(re.search(rf'href="([^"]*)">{text}</a>', page)[1])
    return (await table.site.get(url)).text, await table.get_summary(url.partition("?")[2])


async def test_undo_and_restore(tmp_path):
    table = make_table(tmp_path)
    page = (await table.site.get("/data/t/-/pca")).text
    assert page.index("1 row is an aggregate") < page.index("<figure")
    _page, summary = await follow_link(table, page, "Undo all")
    assert (summary["rows"]["used"], len(summary["variables"])) == (8, 4)
    page, summary = await follow_link(table, page, "Undo")
    assert (summary["rows"]["used"], len(summary["variables"])) == (8, 3)
    assert 'name="_disable" value="aggregate-country-' in page
    _page, summary = await follow_link(table, page, "Restore")
    assert summary["rows"]["used"] == 7


async def test_an_error_links_to_its_remedy_with_the_labels_of_the_form(tmp_path):
    rows = [[f"{n},{100 + 7 * n}", f"{9 - n},{300 + n * n}"] for n in range(1, 9)]
    table = Table(tmp_path, ["a", "b"], rows)
    page = (await table.site.get("/data/t/-/pca")).text
    alert = re.search(r'role="alert">(.*?)</p>', page, re.DOTALL)[1]
    assert "_decimal" not in re.sub(r"<[^>]*>", "", alert)
    assert "“1,107”" in alert
    _page, summary = await follow_link(table, page, "Decimal mark in text: Comma: 1,5")
    assert 4 < summary["variables"][0]["mean"] < 5
    remedies = (await table.get_error())["remedies"]
    assert [remedy["set"] for remedy in remedies] == [{"_decimal": "comma"}, {"_decimal": "point"}]


def test_the_command_prints_each_adjustment_with_its_flag(tmp_path):
    arguments = ["acp", str(make_table(tmp_path).path), "t"]
    output = CliRunner().invoke(cli, arguments).output
    assert output.count("1 row is an aggregate") == 1
    assert "Undo: --disable codes" in output
    assert "holds codes" not in CliRunner().invoke(cli, [*arguments, "--disable", "codes"]).output


async def test_a_logarithm_of_zero_offers_the_alternatives(tmp_path):
    matrix = make_matrix()
    matrix[0, 0] = 0
    table = Table(tmp_path, NAMES, matrix)
    page = (await table.site.get("/data/t/-/pca?_log=a&_log=b")).text
    for text, log1p in (("Take no logarithm of it", []), (r"Take ln\(1 \+ x\) instead", ["a"])):
        _page, summary = await follow_link(table, page, text)
        assert (summary["options"]["log"], summary["options"]["log1p"]) == (["b"], log1p)
