"""With no option, each table of tests/untidy gives the result of its cleaned version."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from reading_support import get_variable_names
from sqlite_utils.cli import cli
from support import ROOT, Site

DIRECTORY = ROOT / "tests" / "untidy"
EXPECTED = json.loads((DIRECTORY / "expected.json").read_text())


@pytest.mark.parametrize("flags", [[], ["--no-detect-types"]], ids=["typed", "text"])
@pytest.mark.parametrize("name", sorted(EXPECTED))
async def test_default_result(tmp_path, name, flags):
    path, expected = tmp_path / "data.db", EXPECTED[name]
    arguments = ["insert", str(path), "t", str(DIRECTORY / name), "--csv", *flags]
    assert CliRunner().invoke(cli, arguments).exit_code == 0
    if words := expected.get("error_mentions"):
        error = await Site(path).get_json("/data/t/-/pca.json", status=400)
        assert [word for word in words if word not in error["error"]] == []
        return
    summary = await Site(path).get_json("/data/t/-/pca.json")
    assert sorted(get_variable_names(summary)) == sorted(expected["columns"])
    assert summary["rows"]["used"] == expected["rows_used"]
    eigenvalues = [component["eigenvalue"] for component in summary["components"]]
    np.testing.assert_allclose(eigenvalues, expected["eigenvalues"], atol=1e-7)
