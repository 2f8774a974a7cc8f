"""From a long table to its pivot, and to a point's source rows, by clicks."""

from playwright.sync_api import expect
from reshaping_support import melt_matrix
from support import add_table, run_server


def test_offered_pivot_survives_the_options_form(tmp_path, new_page):
    rows = [[*row, row[2] ** 2] for row in melt_matrix()]
    path = add_table(tmp_path / "data.db", "t", ["site", "food", "kg", "co2"], rows)
    with run_server(tmp_path, path) as server:
        page = new_page(url=server.url)
        page.goto("/data/t/-/pca")
        page.locator(".acp-options > summary").click()
        page.get_by_label("Values from").select_option("co2")
        page.get_by_role("button", name="Pivot").click()
        expect(page.get_by_text("12 rows and 3 columns were analysed")).to_be_visible()
        page.locator(".acp-options > summary").click()
        page.locator("[name=_column][value=a]").uncheck()
        page.get_by_role("button", name="Analyse again").click()
        expect(page.get_by_text("12 rows and 2 columns were analysed")).to_be_visible()
        expect(page.get_by_text("one variable for each “food”, holding “co2”")).to_be_visible()
        page.goto(page.url.replace("/pca?", "/pca/row/site+03?"))
        page.get_by_role("link", name="Open its source rows").click()
        expect(page.locator(".rows-and-columns tbody tr")).to_have_count(3)
