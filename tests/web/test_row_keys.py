"""Links between Datasette's row pages and ours find the same row, whatever the key's type."""

import html
import re

import pytest
from reading_support import make_matrix
from support import IS_V1, Site, add_table, find_action_link

KEYS = {
    "untyped": ("", [1, "1", 2.5, "i:1", -7, 1e300]),
    "blob": ("blob", [b"\x01\xff", b"", b"a,b", "b:01ff", 3, b"\x00"]),
    "text": ("text", ["", "$empty", "a/b.c", "1", "é ~", "f:1"]),
    "real": ("real", [1.5, 2.0, -3.25, 1e-9, 0.0, 7.0]),
}


@pytest.mark.parametrize("is_compound", [False, True], ids=["single", "compound"])
@pytest.mark.parametrize("declared_type, keys", KEYS.values(), ids=KEYS)
async def test_each_row_links_to_itself(tmp_path, declared_type, keys, is_compound):
    names = [f"row {letter}" for letter in "uvwxyz"]
    rows = [[k, 1, n, *row] for k, n, row in zip(keys, names, make_matrix(6).tolist(), strict=True)]
    key = "(k, part)" if is_compound else "(k)"
    definition = f"(k {declared_type}, part, name, a, b, c, primary key {key})"
    site = Site(
        add_table(tmp_path / "data.db", "t", ["k", "part", "name", *"abc"], rows, definition)
    )

    figure = (await site.get("/data/t/-/pca/rows.svg")).text
    actual_names = []
    for url in set(re.findall(r'href="http://localhost(/data/t/-/pca/row/[^"]*)"', figure)):
        page = await site.get(html.unescape(url))
        assert page.status_code == 200, url
        name = (await site.get_json(f"{html.unescape(url)}.json"))["label"]
        actual_names.append(name)
        if IS_V1:  # 0.65 has no row actions, and no URL for most of these rows
            (row_url,) = re.findall(r'href="([^"]*)">Open this row in the table', page.text)
            row_page = await site.get(html.unescape(row_url))
            assert name in row_page.text
            assert find_action_link(row_page).path == url
    assert sorted(actual_names) == names


@pytest.mark.skipif(not IS_V1, reason="0.65 has no row actions")
async def test_a_key_with_a_null_gets_no_action_that_would_explain_another_row(tmp_path):
    rows = [["3", 1, 5], ["2", 2, 3], ["1", 4, 9], [None, 7, 1]]
    path = add_table(tmp_path / "data.db", "t", "kab", rows, "(k text primary key, a, b)")
    response = await Site(path).get("/data/t/3")
    assert response.status_code == 200 and "/-/pca/row/" not in response.text
