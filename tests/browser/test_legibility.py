"""What a browser measures of the pages: labels, widths, accessibility and print."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from browsing import DECATHLON, PENGUINS, find_text_faults, open_report
from playwright.sync_api import expect

PAGES = [
    "six/-/pca",
    "six/-/pca/steps",
    "line/-/pca",
    "decathlon/-/pca?_sup_column=Rank&_sup_column=Points",
    "decathlon/-/pca/variables?_lang=fr",
    "decathlon/-/pca/groups?_clusters=auto",
    "decathlon/-/pca/row/3",
    "usarrests/-/pca?_scale=0&_color=Murder",
    "usarrests/-/pca/outliers?_components=2",
    "penguins/-/pca?_lang=fr&_missing=mean&_sup_row=5&_find=9",
    "wide30/-/pca",
    "wide30/-/pca/variables",
    "wide300/-/pca",
    "wide300/-/pca/variables",
    "odd_names/-/pca",
    "odd_names/-/pca/variables",
    "odd_names/-/pca/groups?_clusters=4",
    "vectors/-/pca",
    "tall/-/pca",
]


@pytest.mark.parametrize("path", PAGES)
def test_no_label_overlaps_or_is_clipped(page, path):
    open_report(page, f"/data/{path}")
    assert page.locator(".acp-svg").count()
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 900})
        assert find_text_faults(page) == [], width
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_on_a_phone_a_wide_heatmap_scrolls_and_keeps_its_text_size(new_page):
    page = new_page(390)
    open_report(page, "/data/wide30/-/pca/variables")
    svg = page.locator("#figure-correlations svg")
    assert svg.evaluate("(svg) => svg.getScreenCTM().a") >= 1
    assert svg.evaluate("({ parentNode: box }) => (box.scrollBy(200, 0), box.scrollLeft)")


def test_labels_fit_in_a_wider_font(page):
    open_report(page, DECATHLON)
    page.add_style_tag(content=".acp-svg { font-family: monospace }")
    assert find_text_faults(page) == []


def test_the_overlap_check_detects_an_overlap(page):
    open_report(page, DECATHLON)
    page.add_style_tag(content=".acp-svg { font-size: 40px }")
    kinds = {fault.partition(":")[0] for fault in find_text_faults(page)}
    assert kinds == {"clipped", "overlap", "struck through"}


def test_the_first_screen_has_the_headline_the_map_and_the_circle(page):
    open_report(page, PENGUINS)
    rows, circle = (page.locator(f"#figure-{n} .frame").bounding_box() for n in ("rows", "circle"))
    assert rows["y"] == pytest.approx(circle["y"], abs=1)
    assert rows["x"] + rows["width"] < circle["x"]
    assert rows["y"] + rows["height"] < 800


def test_a_downloaded_figure_is_self_contained(page):
    open_report(page, PENGUINS)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download “Map of the rows” as SVG").click()
    page.goto(download.value.url)
    expect(page.locator("svg .plot .marks use")).to_have_count(342)
    expect(page.locator("svg .ellipse").first).to_have_css("fill", "none")
    assert find_text_faults(page) == []


def test_print_keeps_the_figures_and_drops_the_controls(page):
    open_report(page, PENGUINS)
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(page.locator(".acp-svg:visible")).to_have_count(3)
    expect(page.locator(".acp-formula").first).to_be_visible()
    expect(page.locator(".acp :is(select, input, .acp-tools, .acp-tabs):visible")).to_have_count(0)


def test_a_printed_table_fits_the_page_width(new_page):
    page = new_page(718)  # A4, less margins of 1 cm
    open_report(page, "/data/wide30/-/pca/steps")
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") <= 718


def test_on_a_phone_a_wide_table_keeps_its_names_in_view(new_page):
    page = new_page(390)
    open_report(page, f"{DECATHLON}/outliers")
    name = page.locator(".acp-table tbody th").first
    before = name.bounding_box()["x"]
    assert page.locator(".acp-scroll").evaluate("(box) => (box.scrollBy(200, 0), box.scrollLeft)")
    assert name.bounding_box()["x"] == pytest.approx(before, abs=1)


@pytest.mark.parametrize(
    ("path", "width"),
    [
        ("?_missing=mean", 1280),
        ("?_lang=fr", 390),
        ("/axes", 1280),
        ("/variables?_rotate=varimax", 1280),
        ("/groups?_clusters=3", 390),
        ("/outliers", 1280),
        ("/steps?_column=100m&_column=400m", 1280),
        ("/sql", 390),
        ("/row/1?_compare=2", 1280),
        ("?_x=99", 1280),
    ],
)
def test_axe_finds_nothing_serious(page, path, width):
    page.set_viewport_size({"width": width, "height": 900})
    page.goto(DECATHLON + path)
    expect(page.locator(".acp-tabs, .acp-error")).to_be_visible()
    page.wait_for_load_state()
    page.locator(".acp details").evaluate_all("(all) => all.forEach((one) => (one.open = true))")
    # Selectors cannot be made beside Datasette 1.0's search box, which redefines matches().
    actual = Axe().run(page, options={"selectors": False}).response["violations"]
    serious = [
        (violation["id"], node["html"][:200])
        for violation in actual
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]
    assert serious == []
