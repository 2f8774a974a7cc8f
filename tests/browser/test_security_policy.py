"""Pages and figures look the same under a policy that forbids inline styles."""

import pytest
from browsing import PENGUINS, open_report

POLICY = {"content-security-policy": "default-src 'self'"}
PAINT = """() => [...document.querySelectorAll("svg *")].map((element) => {
  const { fill, stroke, strokeWidth, opacity } = getComputedStyle(element);
  return [fill, stroke, strokeWidth, opacity].join(" ");
})"""


@pytest.mark.parametrize("path", ["", "/variables", "/rows.svg"])
def test_figures_render_identically_under_a_strict_policy(browser, server, path):
    def add_policy(route):
        response = route.fetch()
        route.fulfill(response=response, headers=response.headers | POLICY)

    with browser.new_context(base_url=server.url) as context:
        page = context.new_page()
        open_report(page, PENGUINS)  # so that no progress page follows
        page.goto(PENGUINS + path)
        page.wait_for_selector(".acp-svg")
        page.wait_for_load_state()
        expected = page.evaluate(PAINT)
        page.route(f"**{PENGUINS}{path}", add_policy)
        page.reload()
        page.wait_for_selector(".acp-svg")
        page.wait_for_load_state()
        assert page.evaluate(PAINT) == expected
        assert page.locator(".frame").first.evaluate("e => getComputedStyle(e).fill") == "none"
        assert not page.locator("main [style], main style, svg style").count()
