"""`datasette acp`, and that every interface gives the same scores."""

import csv
import io
import os
import pty
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from click.testing import CliRunner
from datasette.cli import cli
from method_support import Report, assert_close, make_correlated_matrix, read_examples, stack_axes
from support import (
    ROOT,
    ROOT_ACTOR,
    Site,
    add_reference,
    add_table,
    fetch_rows,
    parse_strict_json,
    run_sql,
)

from datasette_acp.options import SPECS


def invoke_command(*arguments):
    return CliRunner().invoke(cli, ["acp", *map(str, arguments)], catch_exceptions=False)


def run_command(*arguments):
    result = invoke_command(*arguments)
    assert (result.exit_code, result.stderr) == (0, "")
    return result.stdout


def test_text_summary(data):
    extras = ["--extra", "adequacy,outliers,description", "--clusters", 4, "--rotate", "varimax"]
    text = run_command(data, "decathlon", "--sup-column", "Rank", "--sup-column", "Points", *extras)
    lines = [line.split() for line in text.splitlines()]
    assert ["PC1", "3.272", "32.719", "32.719"] in lines
    assert ["4", "3", "Clay;", "Sebrle;", "Karpov"] in lines
    starts = [line[:2] for line in lines]
    assert ["Points", "0.956"] in starts and ["0.596", "133.236"] in starts
    assert "3,272" in run_command(
        data, "decathlon", "--exclude=Rank", "--exclude=Points", "--lang=fr"
    )


def test_sqlite_utils_has_the_same_command(data):
    command = [sys.executable, "-m", "sqlite_utils", "acp", data, "iris", "--json"]
    assert subprocess.check_output(command, text=True) == run_command(data, "iris", "--json")


def test_control_characters_in_names_are_escaped(tmp_path):
    path = add_table(
        tmp_path / "a b?.db", "t", ["x\x1b]0;\x07", "y\nz"], make_correlated_matrix(9, 2).tolist()
    )
    text = run_command(path, "t")
    assert "\x1b" not in text and "y\\nz" in text


async def test_json_is_the_web_document(data, site):
    options = {"sup_where": "year = 2009", "missing": "mean", "extra": "outliers", "group": ""}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    actual = parse_strict_json(
        run_command(data, "penguins", "--where", "island = 'Dream'", "--json", *flags)
    )
    assert (
        actual == await Report(site, "penguins", where="island = 'Dream'", **options).get_summary()
    )
    assert actual["rows"]["matched"] == 124 and actual["rows"]["supplementary"] > 0


def test_a_report_needs_no_server(data, tmp_path):
    run_command(data, "--sql", "select * from iris", "--html", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "<svg" in page and "73.0%" in page
    assert 'href="/' not in page and 'src="/' not in page


async def test_a_save_is_replaced_only_on_request_and_the_site_can_refresh_it(data):
    assert "50 rows" in run_command(data, "iris", "--where", "Species = 'setosa'", "--save", "s")
    assert "already saved" in invoke_command(data, "iris", "--save", "s").stderr
    refreshed = await Site(data).post("/data/s/-/pca/refresh", ROOT_ACTOR, json={})
    assert refreshed.json()["rows"] == 50
    run_command(data, "iris", "--save", "s", "--replace", "--loadings")
    assert [len(fetch_rows(data, f"select * from {name}")) for name in ("s", "s_loadings")] == [
        150,
        4,
    ]


@pytest.mark.parametrize(
    "arguments, expected_text",
    [
        ("", "either a table or"),
        ("iris --sql 'select 1'", "either a table or"),
        ("--sql 'select 1' --where 1", "in the query itself"),
        ("nothing", "no such table"),
        ("iris --column Petal", "no column called"),
        ("iris --ddof 2", "--ddof must be one of 0, 1"),
        ("iris --column 'a _scale'", "no column called “a _scale”"),
        ("iris --lang de", "must be one of en, fr"),
        ("iris --where 'a b'", "SQLite refused"),
        ("--sql 'delete from iris'", "SQLite refused"),
        ("iris --where 0 --csv", "No row matches"),
        ("iris --json --csv", "Choose one of"),
        ("iris --replace", "need --save"),
        ("iris --save penguins --replace", "is taken"),
        ("iris --html absent/report.html", "Could not write"),
        ("iris --html data.db", "the database itself"),
    ],
)
def test_an_error_is_one_line(data, monkeypatch, arguments, expected_text):
    monkeypatch.chdir(data.parent)
    before, result = data.read_bytes(), invoke_command(data, *shlex.split(arguments))
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert expected_text in result.stderr
    assert data.read_bytes() == before


def test_files_that_are_not_databases(tmp_path):
    assert "no file called" in invoke_command(tmp_path / "absent.db", "t").stderr
    assert not list(tmp_path.iterdir())
    for flags in ([], ["--save", "s"]):
        assert "not a database" in invoke_command(ROOT / "LICENSE", "t", *flags).stderr


def test_a_terminal_gets_a_progress_bar(tmp_path):
    rows = make_correlated_matrix(140_000, 2)
    path = add_table(tmp_path / "long.db", "t", ["a", "b"], rows.tolist())
    primary, secondary = pty.openpty()
    command = [sys.executable, "-m", "datasette", "acp", path, "t", "--json"]
    stdout = subprocess.run(command, stdout=subprocess.PIPE, stderr=secondary, check=True).stdout
    os.close(secondary)
    terminal_output = b""
    with suppress(OSError):  # how Linux reports that the terminal has closed
        while chunk := os.read(primary, 4096):
            terminal_output += chunk
    os.close(primary)
    assert b"100%" in terminal_output
    first = parse_strict_json(stdout)["components"][0]["eigenvalue"]
    assert_close(first, 1 + abs(np.corrcoef(rows.T)[0, 1]))


@pytest.mark.parametrize(
    "code, absent",
    # Datasette's own dependencies import numpy, so look for the module of ours that needs it.
    [
        ("cli(['--help'])", "datasette_acp.options"),
        ("cli(['acp', '--help'])", "datasette_acp.decomposition"),
        ("cli(['acp', 'demo.db', 'penguins'])", "scipy"),
    ],
)
def test_slow_imports_are_lazy(code, absent):
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))\n"
    command = [sys.executable, "-c", f"{script}from datasette.cli import cli; {code}"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True, cwd=ROOT).stderr
    assert "datasette_acp.cli" in loaded.split() and absent not in loaded.split()


@pytest.mark.parametrize("as_text", [False, True], ids=["numbers", "text"])
@pytest.mark.parametrize(
    "options",
    [{}, {"missing": "mean", "ddof": 1, "flip": 2}, {"scale": 0, "sup_where": "sex = 'male'"}],
)
async def test_every_interface_agrees(tmp_path, as_text, options):
    path = add_reference(tmp_path / "data.db", "penguins", as_text)
    # The only incomplete rows have no value at all, so they are dropped rather than imputed.
    run_sql(path, "update penguins set body_mass_g = null where rowid = 1")
    report = Report(Site(path), "penguins", **options)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    for kind, more in [("table", []), ("view", ["--view"])]:
        body = {"table": f"web_{kind}", "as": kind}
        assert (
            await report.site.post(report.build_url("/save"), ROOT_ACTOR, json=body)
        ).status_code == 201
        run_command(path, "penguins", "--save", f"cli_{kind}", *more, *flags)

    async def download_scores(suffix):
        return (await report.site.get(report.build_url(suffix))).text

    texts = [await download_scores("/scores.csv"), run_command(path, "penguins", "--csv", *flags)]
    saved = ["web_table", "web_view", "cli_table", "cli_view"]
    selects = [await download_scores(".sql"), *(f"select * from {name}" for name in saved)]
    tables = [list(csv.DictReader(io.StringIO(text))) for text in texts]
    tables += [[row for row in fetch_rows(path, sql) if row["pc1"] is not None] for sql in selects]
    expected = stack_axes(await report.get_scores(), "pc{}", 4)
    assert len(expected) == (342 if "missing" in options else 341)
    for rows in tables:
        assert_close(stack_axes(rows, "pc{}", 4), expected)


def test_documented_examples_run(tmp_path, monkeypatch):
    shutil.copy(ROOT / "demo.db", tmp_path)
    monkeypatch.chdir(tmp_path)
    lines = "".join(read_examples("cli.md", "sh")).replace("\\\n", "").splitlines()
    outputs = [run_command(*shlex.split(line, comments=True)[2:]) for line in lines]
    (documented,) = read_examples("cli.md", "text")
    assert documented in outputs[0]


def test_the_manual_names_every_flag():
    manual = (ROOT / "docs" / "cli.md").read_text()
    own = [param for param in cli.commands["acp"].params if param.name not in SPECS]
    assert [p.name for p in own if p.opts[0].startswith("--") and p.opts[0] not in manual] == []
