"""A panel, from its table page to a saved ranking and its join."""

import re

import pytest
from browsing import find_text_faults, open_report, sign_in
from playwright.sync_api import expect


@pytest.mark.parametrize("scripts", [True, False], ids=["with scripts", "without scripts"])
def test_rank_orient_save_and_join(new_page, server, scripts):
    page = new_page(java_script_enabled=scripts)
    sign_in(page, server.url)
    page.goto("/demo/gapminder")
    page.locator(".actions-menu-links summary").click()
    page.locator(".actions-menu-links a", has_text="PCA").click()
    page.get_by_role("link", name="Rank each period").click()
    page.get_by_role("link", name="Fit on 2007, project the others").click()
    page.get_by_label("Scores rise with").select_option("lifeExp")
    page.get_by_label("Period").select_option("1952")
    page.get_by_role("button", name="Rank the rows").click()
    expect(page.locator(".acp-headline")).to_contain_text("fitted on 2007 alone")
    expect(page.locator(".acp-ranking tbody th").first).to_have_text("Kuwait 1952")

    name = f"development_{int(scripts)}"
    page.locator("#acp-save [name=table]").fill(name)
    page.get_by_role("button", name="Save scores").click()
    expect(page).to_have_url(re.compile(f"/demo/{name}$"))
    page.get_by_role("link", name="Join the scores with their source").click()
    first_row = page.locator("table.rows-and-columns tbody tr").first
    for column, value in {"country": "Norway", "year": "2007", "pc1_rank": "1"}.items():
        expect(first_row.locator(f"td.col-{column}")).to_have_text(value)


@pytest.mark.parametrize("width", [1280, 390])
def test_found_entity_is_drawn_legibly(new_page, width):
    page = new_page(width)
    open_report(page, "/demo/gapminder/-/pca?_log=pop&_log=gdpPercap")
    page.locator("[name=_find]").fill("china")
    page.locator("[name=_find]").press("Enter")
    expect(page.locator("#figure-timeline")).to_be_visible()
    expect(page.locator("#figure-rows")).to_contain_text("China 2007")
    assert find_text_faults(page) == []
    page.get_by_role("link", name="Ranking").click()
    expect(page.locator(".acp-ranking")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
