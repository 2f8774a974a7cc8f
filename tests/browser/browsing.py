"""What the browser tests do and measure on a page."""

from datasette.app import Datasette
from playwright.sync_api import expect

PENGUINS = "/data/penguins/-/pca"
DECATHLON = "/data/decathlon/-/pca"

# Boxes are the browser's own, in the figure's units.
TEXT_FAULTS = """() => [...document.querySelectorAll(".acp-svg")].flatMap((svg) => {
  const toFigure = svg.getScreenCTM().inverse();
  const boxOf = (element) => {
    const { left, top, right, bottom } = element.getBoundingClientRect();
    const [a, b] = [[left, top], [right, bottom]].map(
      (corner) => new DOMPoint(...corner).matrixTransform(toFigure));
    return [a.x, a.y, b.x, b.y];
  };
  const margin = 0.6;
  const texts = [...svg.querySelectorAll("text")]
    .filter((text) => text.getBoundingClientRect().width > 0)
    .map((text) => ({ text, words: text.textContent, box: boxOf(text) }));
  const { width, height } = svg.viewBox.baseVal;
  const faults = texts.length ? [] : ["a figure has no text"];
  texts.forEach(({ text, words, box: [l, t, r, b] }, index) => {
    const isLabel = text.matches(".label");
    const [left, top, right, bottom] = isLabel
      ? svg.dataset.frame.split(" ").map(Number) : [0, 0, width, height];
    if (l < left - margin || t < top - margin || r > right + margin || b > bottom + margin)
      faults.push(`clipped: ${words}`);
    for (const { words: other, box } of texts.slice(index + 1))
      if (Math.min(r, box[2]) - Math.max(l, box[0]) > margin
          && Math.min(b, box[3]) - Math.max(t, box[1]) > margin)
        faults.push(`overlap: ${words} / ${other}`);
    if (!text.closest(".labels")) return;
    for (const line of svg.querySelectorAll(".plot .arrow, .plot .leader")) {
      const length = line.getTotalLength();
      const [from, to] = [0, length].map((along) => line.getPointAtLength(along));
      for (let along = 0; along < length; along += 2) {
        const [x, y] = ["x", "y"].map((k) => from[k] + (to[k] - from[k]) * along / length);
        if (x > l + 1 && x < r - 1 && y > t + 2 && y < b - 2)
          return faults.push(`struck through: ${words}`);
      }
    }
  });
  return faults;
})"""


def sign_in(page, url):
    cookie = Datasette(secret="test").sign({"a": {"id": "root"}}, "actor")
    page.context.add_cookies([{"name": "ds_actor", "value": cookie, "url": url}])


def apply_filter(page, column, value):
    """On Datasette's table page. 1.0 previews the row count, so only the URL shows success."""
    page.locator("select[name=_filter_column]").select_option(column)
    page.locator("input[name=_filter_value]").fill(value)
    page.locator("input[name=_filter_value]").blur()  # closes 1.0's suggestions
    page.get_by_role("button", name="Apply").first.click()
    page.wait_for_url(lambda url: f"{column}__exact=" in url)


def open_report(page, path):
    """Waits until any progress page is replaced by the report."""
    page.goto(path)
    expect(page.locator(".acp-tabs")).to_be_visible()
    page.wait_for_load_state()


def find_text_faults(page):
    return page.evaluate(TEXT_FAULTS)


def locate_mark(page, key):
    """The symbol of a row on the map."""
    link = f"a:is([href$='/row/{key}'], [href*='/row/{key}?'])"
    return page.locator(f"#figure-rows .marks {link} use").first


def wait_for_map(page):
    """Until the server's map replaces the preview of a zoom or a pan."""
    expect(page.locator(".acp-figure[aria-busy], .acp[aria-busy]")).to_have_count(0)


def zoom_in(page):
    page.locator("#figure-rows").get_by_role("button", name="Zoom in").click()
    wait_for_map(page)


def get_centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()
