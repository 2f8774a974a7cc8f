"""Editing the options: with a mouse, a keyboard and a phone."""

import re

import numpy as np
import pytest
from browsing import DECATHLON, PENGUINS, open_report
from playwright.sync_api import expect
from support import add_table, run_server

MEASUREMENTS = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]


def open_options(page, path):
    open_report(page, path)
    page.get_by_role("link", name="Options", exact=True).click()
    expect(page.locator("#acp-options")).to_be_in_viewport()


def submit_options(page):
    with page.expect_navigation():
        page.get_by_role("button", name="Analyse again").click()


def locate_checkbox(page, column, role="column"):
    return page.locator(f"#acp-options [type=checkbox][name=_{role}][value='{column}']")


def list_checked_columns(page):
    checkboxes = page.locator("[name=_column]:checked")
    return checkboxes.evaluate_all("inputs => inputs.map((input) => input.value)")


def test_edits_survive_a_change_of_axis_and_colour(page):
    open_options(page, PENGUINS)
    locate_checkbox(page, "body_mass_g").uncheck()
    page.get_by_label("Rows with missing values").select_option("mean")
    page.locator("[name=_clusters][type=text]").fill(" Auto ")
    page.get_by_label("Vertical axis").select_option("3")
    expect(page.locator("#figure-circle")).to_contain_text("Axis 3 (")
    page.get_by_label("Colour by").select_option("island")
    expect(page.locator("#figure-rows")).to_contain_text("Biscoe")
    submit_options(page)
    expect(page.locator(".acp-headline")).to_contain_text("3 columns")
    expect(page).to_have_url(re.compile("_missing=mean.*_clusters=auto&_y=3&_color=island$"))


def test_without_scripts_drawing_applies_the_edits(new_page):
    page = new_page(java_script_enabled=False)
    open_options(page, PENGUINS)
    locate_checkbox(page, "body_mass_g").uncheck()
    page.get_by_label("Vertical axis").select_option("3")
    page.get_by_role("button", name="Draw").click()
    expect(page.locator("#figure-circle")).to_contain_text("Axis 3 (")
    assert list_checked_columns(page) == MEASUREMENTS[:3]


@pytest.mark.parametrize(
    "path",
    [
        f"{PENGUINS}?_extra=bootstrap&sex=male&_clusters=3&_missing=mean&_sup_row=1",
        f"{DECATHLON}?_column=400m&_column=100m&_column=Discus&_log=100m&_flip=1",
        "/demo/tea/-/pca?_lang=en",
        "/demo/gapminder/-/pca?_fit_period=2007&_orient=lifeExp",
        "/data/vectors/-/pca?_components=3",
    ],
)
def test_without_scripts_drawing_an_unedited_form_changes_only_the_plane(new_page, server, path):
    page = new_page(java_script_enabled=False)
    open_report(page, path)
    page.get_by_label("Vertical axis").select_option("3")
    page.get_by_role("button", name="Draw").click()
    expect(page).to_have_url(re.compile(re.escape(f"{server.url}{path}&_x=1&_y=3")))


def test_back_restores_the_form_of_that_analysis(page):
    open_options(page, PENGUINS)
    locate_checkbox(page, "body_mass_g").uncheck()
    submit_options(page)
    page.go_back()
    expect(locate_checkbox(page, "body_mass_g")).to_be_checked()


def test_the_nearest_valid_view_is_shown(new_page):
    page = new_page(java_script_enabled=False)
    open_options(page, f"{PENGUINS}?_x=3&_y=4&_flip=4&_clusters=3&_color=cluster")
    locate_checkbox(page, "body_mass_g").uncheck()
    page.locator("[name=_clusters][type=text]").fill("")
    submit_options(page)
    expect(page.get_by_label("Horizontal axis")).to_have_value("2")
    expect(page.get_by_label("Vertical axis")).to_have_value("3")
    expect(page.get_by_label("Colour by")).to_have_value("")


def test_an_error_page_states_the_analysis(new_page):
    page = new_page(java_script_enabled=False)
    for query in ("_y=9", "_clusters=many"):
        page.goto(f"{PENGUINS}?{query}")
        expect(page.locator(".acp-error")).to_be_visible()
        assert list_checked_columns(page) == MEASUREMENTS
    page.locator("[name=_clusters][type=text]").fill("3 ")
    for column in MEASUREMENTS:
        locate_checkbox(page, column).uncheck()
    submit_options(page)
    expect(page.locator(".acp-error")).to_contain_text("No column is ticked")
    assert list_checked_columns(page) == []
    for column in MEASUREMENTS[:2]:
        locate_checkbox(page, column).check()
    submit_options(page)
    expect(page.locator("#figure-rows")).to_contain_text("Cluster 3")


def test_switching_between_columns_and_a_vector(tmp_path, new_page):
    values = np.random.default_rng(0).normal(size=(40, 11)).tolist()
    rows = [[*row[:3], str(row[3:])] for row in values]
    add_table(tmp_path / "mixed.db", "t", ["a", "b", "c", "embedding"], rows)
    with run_server(tmp_path, tmp_path / "mixed.db") as server:
        page = new_page(url=server.url, java_script_enabled=False)
        open_options(page, "/mixed/t/-/pca?_column=a&_column=b")
        page.get_by_label("Column of vectors").select_option("embedding")
        submit_options(page)
        expect(page.locator(".acp-headline")).to_contain_text("40 vectors of 8 dimensions")
        assert (
            page.request.get(page.url.replace("pca?", "pca.json?")).json()["options"]["scale"]
            is False
        )
        open_options(page, page.url)
        for column in "ac":
            locate_checkbox(page, column).check()
        submit_options(page)
        expect(page.locator(".acp-headline")).to_contain_text("40 rows and 2 columns")


def test_the_keyboard_reaches_the_options_and_passes_over_axes(page):
    open_report(page, DECATHLON)
    focused = []
    while len(focused) < 10 and "Options" not in focused:
        page.keyboard.press("Tab")
        focused.append(page.evaluate("document.activeElement.textContent"))
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    expect(page.locator("#acp-options :focus")).to_have_count(1)

    page.get_by_label("Horizontal axis").focus()
    for key in ("ArrowDown", "ArrowDown", "Enter"):  # through 2, the vertical axis
        page.keyboard.press(key)
    expect(page).to_have_url(re.compile("_x=3&_y=2"))


@pytest.mark.parametrize("width", [1280, 390])
def test_focus_is_not_hidden_by_the_sticky_header(new_page, width):
    page = new_page(width)
    open_options(page, "/data/wide300/-/pca")
    locate_checkbox(page, "measure_40").focus()
    for _step in range(90):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate("""() => {
          const { x, y, width } = document.activeElement.getBoundingClientRect();
          return document.elementFromPoint(x + width / 2, y + 4) === document.activeElement;
        }""")


def test_every_checkbox_fits_a_phone(new_page):
    page = new_page(390)
    open_options(page, PENGUINS)
    for checkbox in page.locator("#acp-options [type=checkbox]").all():
        box = checkbox.bounding_box()
        assert box["width"] >= 24
        assert 0 <= box["x"] <= 390 - box["width"]
