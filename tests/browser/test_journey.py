"""Whole user journeys, from Datasette's table page and back to it."""

import re

import pytest
from browsing import PENGUINS, apply_filter, locate_mark, open_report, sign_in
from playwright.sync_api import expect
from support import run_server, run_sql


@pytest.mark.parametrize("scripts", [True, False], ids=["with scripts", "without scripts"])
def test_filter_analyse_explore_save_and_join(new_page, server, scripts):
    page = new_page(java_script_enabled=scripts)
    sign_in(page, server.url)
    page.goto("/demo/penguins")
    apply_filter(page, "species", "Gentoo")
    expect(page.locator("body")).to_contain_text("124 rows")
    page.locator(".actions-menu-links summary").click()
    page.locator(".actions-menu-links a", has_text="PCA").click()
    expect(page.locator(".acp-headline")).to_contain_text("123 rows and 4 columns")

    page.get_by_label("Vertical axis").select_option("3")
    if not scripts:
        page.get_by_role("button", name="Draw").click()
    expect(page.locator("#figure-rows")).to_contain_text("Axis 3 (")
    assert "Gentoo" in page.url

    locate_mark(page, 186).click()  # the Gentoo with the longest bill
    expect(page.locator("main.acp")).to_contain_text("59.6")
    expect(page.locator(".acp-headline")).to_contain_text("on axis 3")
    page.go_back()

    name = f"gentoo_scores_{int(scripts)}"
    page.locator("#acp-save [name=table]").fill(name)
    page.get_by_role("button", name="Save scores").click()
    expect(page).to_have_url(re.compile(f"/demo/{name}$"))
    page.get_by_role("link", name="Join the scores with their source").click()
    result = page.locator("table.rows-and-columns")
    expect(result.locator("thead")).to_contain_text("pc1")
    expect(result.locator("tbody td.col-species")).to_have_text(["Gentoo"] * 123)


def test_options_without_scripts(new_page):
    page = new_page(java_script_enabled=False)
    open_report(page, PENGUINS)
    expect(page.get_by_role("button", name="Zoom in")).to_have_count(0)
    page.locator(".acp-options > summary").click()
    page.get_by_role("checkbox", name="Analyse body_mass_g").uncheck()
    page.get_by_label("Rows with missing values").select_option("mean")
    page.get_by_role("button", name="Analyse again").click()
    # The two incomplete penguins have no observed value, so they are not imputed.
    expect(page.locator(".acp-headline")).to_contain_text("342 rows and 3 columns")
    assert "_missing=mean" in page.url


SLOW_PLUGIN = """
import pathlib, time
from datasette import hookimpl

def block_until_released(value):
    while not pathlib.Path(__file__).with_name("released").exists():
        time.sleep(0.02)
    return value

@hookimpl
def prepare_connection(conn):
    conn.create_function("block_until_released", 1, block_until_released)
"""


def test_the_progress_page_is_replaced_by_the_report(new_page, data, tmp_path):
    plugins = tmp_path / "plugins"
    plugins.mkdir()
    (plugins / "slow.py").write_text(SLOW_PLUGIN)
    run_sql(
        data,
        "create view slow as select block_until_released(Murder) as Murder, Assault from usarrests",
    )
    config = {"plugins": {"datasette-acp": {"cache_mb": 0}}}
    with run_server(tmp_path, data, "--plugins-dir", plugins, config=config) as live:
        for scripts in (False, True):
            (plugins / "released").unlink(missing_ok=True)
            page = new_page(url=live.url, java_script_enabled=scripts)
            response = page.goto("/data/slow/-/pca", wait_until="commit")
            assert response.status == 202
            (plugins / "released").touch()
            expect(page.locator(".acp-headline")).to_contain_text("50 rows and 2 columns")
            if scripts:
                expect(page).to_have_url("/data/slow/-/pca")  # the script drops the job's ticket
            page.close()  # before its server stops, or a late request would log an error
