"""The manual covers every option, setting, address and error code, and its links resolve."""

import os
import re
from dataclasses import fields

import pytest
from support import ROOT

from datasette_acp.figures import FIGURES
from datasette_acp.options import SPECS
from datasette_acp.report.pages import SECTIONS
from datasette_acp.settings import Settings

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def read_text(name):
    return (ROOT / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("name", SPECS)
def test_option_and_its_choices_are_documented(name):
    table = read_text("docs/api.md").split("## Options")[1].split("\n## ")[0]
    (line,) = re.findall(rf"(?m)^\| `_{name}`.*", table)
    assert [choice for choice in SPECS[name].kind.choices if f"`{choice}`" not in line] == []


@pytest.mark.parametrize("setting", fields(Settings), ids=lambda setting: setting.name)
def test_setting_and_its_default_are_documented(setting, monkeypatch):
    (line,) = re.findall(rf"(?m)^\| `{setting.name}`.*", read_text("docs/configuration.md"))
    documented = line.split("|")[2].strip()
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    default = getattr(Settings(), setting.name)
    if setting.name == "workers":
        assert documented == f"The usable cores, {default} at most"
    elif type(default) is int:
        assert documented == f"{default:,}"
    else:
        assert default == {"Only `--root`": False, "None": {}}[documented]


def test_pages_figures_and_error_codes_are_documented():
    source = "".join(read_text(path) for path in ROOT.glob("datasette_acp/**/*.py"))
    codes = re.findall(r'AcpError\(\s*"(\w+)"', source)
    names = {*codes, *FIGURES, *(f"BASE/{name}" for name in SECTIONS if name)}
    assert sorted(name for name in names if f"`{name}`" not in read_text("docs/api.md")) == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read_text(page)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", read_text(linked))
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_readme_lists_every_page():
    assert [
        p.name for p in ROOT.glob("docs/*.md") if f"docs/{p.name}" not in read_text("README.md")
    ] == []
