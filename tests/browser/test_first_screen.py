"""What the overview shows before any scrolling."""

import shutil

import pytest
from browsing import open_report, sign_in
from playwright.sync_api import expect
from support import ROOT, run_server, run_sql


@pytest.fixture(scope="module")
def layout_server(tmp_path_factory):
    directory = tmp_path_factory.mktemp("layout")
    demo = shutil.copy(ROOT / "demo.db", directory)
    notes = shutil.copy(ROOT / "tests/embeddings/notes.db", directory)
    run_sql(demo, "update decathlon set Discus = -999 where id < 5")  # causes an adjustment
    with run_server(directory, demo, notes, "--secret", "test", "--root") as server:
        yield server


@pytest.mark.parametrize("width", [1280, 390])
@pytest.mark.parametrize(
    "table", ["demo/penguins", "demo/tea", "demo/gapminder", "notes/embeddings", "demo/decathlon"]
)
def test_first_screen(layout_server, new_page, table, width):
    page = new_page(width, url=layout_server.url)
    sign_in(page, layout_server.url)
    open_report(page, f"/{table}/-/pca")
    for selector in (".acp-headline", ".acp-actions"):
        expect(page.locator(selector)).to_be_in_viewport(ratio=0.99)
    if table == "demo/decathlon":
        expect(page.locator("#adjustments")).to_be_in_viewport(ratio=0.99)
    expect(page.locator("#figure-rows .acp-svg")).to_be_in_viewport(ratio=0.6)
    assert page.evaluate("document.documentElement.scrollWidth") <= width

    page.get_by_role("link", name="Save or download").click()
    expect(page.get_by_role("link", name="Scores as CSV")).to_be_in_viewport()
    expect(page.get_by_role("button", name="Save scores")).to_be_in_viewport()
    page.get_by_role("link", name="Data used").click()
    expect(page.locator("#data-used")).to_be_in_viewport()
