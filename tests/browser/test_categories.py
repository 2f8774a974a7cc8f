"""From a PCA to a FAMD in one click, and through the form to an MCA."""

import pytest
from playwright.sync_api import expect


@pytest.mark.parametrize("scripts", [True, False], ids=["with scripts", "without scripts"])
def test_include_the_categories_then_uncheck_the_numbers(new_page, scripts):
    page = new_page(java_script_enabled=scripts)
    page.goto("/demo/penguins/-/pca")
    page.get_by_role("link", name="Include the categories").click()
    expect(page.locator(".acp-headline")).to_contain_text("7 columns, 3 of them categorical")
    expect(page.locator("#figure-levels")).to_contain_text("Chinstrap")

    page.locator("details:has(#acp-options) > summary").click()
    for checkbox in page.locator("#acp-options [type=checkbox][name=_column]").all():
        checkbox.uncheck()
    page.get_by_role("button", name="Analyse again").click()
    expect(page.locator(".acp-headline")).to_contain_text("344 rows and 3 categorical columns")
