"""A file that was imported wrongly is refused with the true cause."""

import re
import subprocess
from shutil import which

import pytest
from click.testing import CliRunner
from reading_support import Table, get_variable_names, make_matrix
from sqlite_utils.cli import cli
from support import Site

BODY = "".join(
    f"town {n},{a},{b * 9:.1f},{c / 9:.2f}\n" for n, (a, b, c) in enumerate(make_matrix())
)
FILES = {
    "semicolons": ("town;a;b;c\n" + BODY.replace(",", ";"), "semicolons"),
    "tabs": ("town\ta\tb\tc\n" + BODY.replace(",", "\t"), "--tsv"),
    "padded semicolons": (
        ("town;a;b;c\n" + BODY.replace(",", ";")).replace("\n", ",,,\n"),
        "semicolons",
    ),
    "title": ("Sales by town,,,\ntown,a,b,c\n" + BODY, "title line, “Sales by town”"),
    "padded first line": (",,,\ntown,a,b,c\n" + BODY, "padded with commas"),
    "two header rows": ("Town,Size,Cost,\nname,area,low,high\n" + BODY, "second header row"),
    "no header": (BODY, "--no-headers"),
}


@pytest.mark.parametrize("content, cause", FILES.values(), ids=FILES)
async def test_the_error_names_the_cause(tmp_path, content, cause):
    path = tmp_path / "data.db"
    assert CliRunner().invoke(cli, ["insert", str(path), "t", "-", "--csv"], content).exit_code == 0
    error = await Site(path).get_json("/data/t/-/pca.json", status=400)
    assert error["code"] == "bad_import"
    assert cause in error["error"]


@pytest.mark.parametrize(
    "names",
    [
        ["1990", "2000", "2005"],
        ["412", "443", "555"],
        ["0", "1", "2"],
        ["45", "50", "55"],
        ["41", "48", "60"],
    ],
)
async def test_numbers_that_are_real_headers(tmp_path, names):
    summary = await Table(tmp_path, names, make_matrix()).get_summary()
    assert get_variable_names(summary) == names


async def test_an_empty_unnamed_column_is_no_title(tmp_path):
    rows = [[f"town {index}", index * 1.5, ""] for index in range(9)]
    assert (await Table(tmp_path, ["town", "a", ""], rows).get_error())["code"] == "too_few_columns"


async def test_a_header_in_another_encoding(tmp_path):
    path = Table(tmp_path, ["a", "b", "caf_"], make_matrix()).path
    path.write_bytes(path.read_bytes().replace(b"caf_", b"caf\xe9"))
    error = await Site(path).get_json("/data/t/-/pca.json", status=400)
    assert "iconv -f windows-1252" in error["error"]


@pytest.mark.skipif(not (which("sqlite3") and which("iconv")), reason="needs sqlite3 and iconv")
async def test_the_remedy_for_another_encoding_keeps_unnamed_columns(tmp_path):
    (tmp_path / "raw.csv").write_text(
        "Town,Café,Cost,\nname,area,low,high\n" + BODY, "windows-1252"
    )

    def run_shell(command):
        subprocess.run(command, shell=True, cwd=tmp_path, check=True, capture_output=True)

    run_shell("sqlite3 raw.db '.import --csv raw.csv t'")
    error = await Site(tmp_path / "raw.db").get_json("/raw/t/-/pca.json", status=400)
    run_shell(re.search(r"iconv[^,]+", error["error"])[0] + " raw.csv > converted.csv")
    run_shell("sqlite3 data.db '.import --csv converted.csv t'")
    summary = await Site(tmp_path / "data.db").get_json("/data/t/-/pca.json")
    assert (len(summary["variables"]), summary["rows"]["used"]) == (3, 40)
