"""Whatever the schema, cells, options or body: no 500, strict JSON, well-formed SVG."""

import asyncio
import itertools
import json
import re
from html.parser import HTMLParser
from urllib.parse import urlencode
from xml.etree import ElementTree

import pytest
from datasette.utils import tilde_encode
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT_ACTOR, Site, add_table, parse_strict_json, quote_identifier

from datasette_acp.figures import FIGURES
from datasette_acp.options import EXTRAS, SPECS
from datasette_acp.report.pages import SECTIONS
from datasette_acp.web.arguments import TRANSIENT_KEYS

MARKUP = "\"'><x-injected onload=1>&amp;]]>{0}%s"
# A numeric table has no periods, ordered variables or active categories.
UNDRAWABLE = ["/timeline.svg", "/loadings.svg", "/levels.svg", "/associations.svg"]
VIEWS = [
    *(f"/{name}".rstrip("/") for name in SECTIONS),
    *(f"/{name}.svg" for name in FIGURES),
    *[".json", ".sql", "/scores.json", "/scores.csv", "/row/1", "/row/2.json", "/rows"],
    *["/selection", "/selection.json", "/selection.csv"],
]
GEOMETRY = ["d", "x", "y", "cx", "cy", "width", "height", "transform", "viewBox"]
NAMES = ["a", "b", "c", "d", "id", "pc1", "rowid", "", " e ", "a.b/é]", "x__y", "_z", "=1", MARKUP]
EDGE_CASE_CELLS = [
    None,
    "",
    "NA",
    "1,5",
    "1.234",
    "12%",
    "(7)",
    "x",
    b"\0\1",
    "[1, 2]",
    "\0\x1b\n",
    MARKUP,
]
EDGE_CASE_CELLS += [1e308, -1e-308, float("inf"), 2**63 - 1, 1e100, "Total"]
numbers = st.integers(-5, 5) | st.floats(-1e3, 1e3, width=32)
column_cells = st.sampled_from(
    [
        numbers,
        numbers,
        st.integers(1, 9),
        numbers.map(str),
        st.sampled_from(["u", "v", MARKUP, None]),
        st.one_of(numbers, numbers.map(abs), st.sampled_from(EDGE_CASE_CELLS)),
        st.lists(numbers, min_size=3, max_size=3).map(json.dumps),
    ]
)


@st.composite
def generate_tables(draw):
    columns = draw(st.lists(st.sampled_from(NAMES), min_size=2, max_size=6, unique=True))
    count = draw(st.sampled_from([0, 1, 3, 3, 4, 5, 8, 12, 12]))
    cells = [draw(st.lists(draw(column_cells), min_size=count, max_size=count)) for _ in columns]
    declared = [
        f"{quote_identifier(c)} {draw(st.sampled_from(['', 'real', 'text']))}" for c in columns
    ]
    key = draw(st.sampled_from(["", "", "unique_key", "no_rowid"]))
    if key:
        declared.append(f"primary key ({quote_identifier(columns[0])}) on conflict ignore")
        cells[0] = [0 if cell is None and key == "no_rowid" else cell for cell in cells[0]]
    definition = f"({', '.join(declared)}){' without rowid' if key == 'no_rowid' else ''}"
    return columns, list(zip(*cells, strict=True)), definition


def generate_options(columns):
    """Mostly sensible values, so that requests get past the parser."""
    column, small = st.sampled_from(columns), st.sampled_from("1234")
    valid_values = {name: st.sampled_from(s.kind.choices or columns) for name, s in SPECS.items()}
    valid_values.update(
        dict.fromkeys(["components", "flip", "x", "y", "sup_row", "compare"], small)
    )
    valid_values["clusters"] = st.sampled_from(["auto", "2", "3"])
    valid_values["color"] = column | st.sampled_from(["cos2", "cluster", "none"])
    valid_values["sup_where"] = column.map(lambda name: f"{quote_identifier(name)} > 2")
    valid_values["box"] = st.just("-2,-2,2,2")
    return st.lists(
        st.one_of(*(st.tuples(st.just(f"_{name}"), value) for name, value in valid_values.items())),
        max_size=3,
    )


FILTER_KEYS = [
    "_where",
    "_through",
    "_search",
    "sql",
    "Species",
    "Species__in",
    "rowid__gt",
    "__",
    "",
]
invalid_values = st.lists(
    st.tuples(
        st.sampled_from([*(f"_{name}" for name in SPECS), *TRANSIENT_KEYS, *FILTER_KEYS]),
        st.text(max_size=8) | st.sampled_from(["9" * 30, "-1", "nan", "[[1]]", "[{}]", MARKUP]),
    ),
    min_size=1,
    max_size=2,
)
json_values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=4,
)


class InjectionDetector(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert tag != "x-injected"
        assert "onload" not in dict(attributes)


def assert_well_formed(response):
    assert response.status_code < 500, (response.url, response.text[-500:])
    kind = response.headers["content-type"]
    if "json" in kind:
        assert parse_strict_json(response.text)["ok"] is (response.status_code < 400)
    elif "svg" in kind:
        for node in ElementTree.fromstring(response.text).iter():
            assert not re.search("nan|inf", " ".join(node.get(name, "") for name in GEOMETRY))
    if "html" in kind or "svg" in kind:
        InjectionDetector().feed(response.text)


@pytest.fixture(scope="module")
def run():
    loop = asyncio.new_event_loop()
    yield loop.run_until_complete
    loop.close()


@settings(max_examples=60)
@given(table=generate_tables(), draws=st.data())
def test_any_table_with_any_options(tmp_path_factory, run, table, draws):
    path, name = tmp_path_factory.mktemp("any") / "any.db", draws.draw(st.sampled_from(NAMES[8:]))
    site = Site(add_table(path, name, *table))
    query = urlencode([*draws.draw(generate_options(table[0])), ("_extra", ",".join(EXTRAS))])
    base = f"/any/{tilde_encode(name)}/-/pca"
    for view in VIEWS:
        assert_well_formed(run(site.get(f"{base}{view}?{query}")))
    for number, kind in enumerate(["table", "view"]):
        body = {"table": f"saved{number}", "as": kind}
        assert_well_formed(run(site.post(f"{base}/save?{query}", ROOT_ACTOR, json=body)))
    site.close()


@settings(max_examples=150)
@given(view=st.sampled_from(VIEWS), pairs=invalid_values, table=st.sampled_from(["/iris", ""]))
def test_any_query_string(shared_site, run, view, pairs, table):
    assert_well_formed(run(shared_site.get(f"/data{table}/-/pca{view}?{urlencode(pairs)}")))


@settings(max_examples=80)
@given(
    view=st.sampled_from(["/project.json", "/save", "/refresh", "/delete"]),
    body=st.binary(max_size=10)
    | json_values.map(json.dumps)
    | st.dictionaries(
        st.sampled_from(["rows", "table", "as", "replace", "loadings"]),
        json_values | st.lists(st.dictionaries(st.sampled_from(["Murder", "Rape"]), json_values)),
    ).map(json.dumps),
    kind=st.sampled_from(["application/json", "application/x-www-form-urlencoded", "text/plain"]),
)
def test_any_body(shared_site, run, view, body, kind):
    path = f"/data/usarrests/-/pca{view}?_column=Murder&_column=Rape"
    assert_well_formed(
        run(shared_site.post(path, ROOT_ACTOR, content=body, headers={"content-type": kind}))
    )


@pytest.fixture(scope="module")
def shared_site(reference_file, tmp_path_factory):
    path = tmp_path_factory.mktemp("shared") / "data.db"
    path.write_bytes(reference_file.read_bytes())
    return Site(path)


@pytest.mark.parametrize("lang", ["en", "fr"])
async def test_markup_stays_text_everywhere(tmp_path, lang):
    columns = [f"{MARKUP}{n}" for n in range(5)]
    rows = [(f"{MARKUP}{n}", MARKUP * (1 + n % 2), n * n % 17, n % 5, n % 7) for n in range(20)]
    site = Site(add_table(tmp_path / "odd.db", MARKUP, columns, rows))
    pairs = {"_clusters": 2, "_rotate": "varimax", "_lang": lang, "_find": MARKUP, "_compare": 3}
    query = urlencode({**pairs, f"{columns[0]}__not": MARKUP, "_box": "-9,-9,9,9"})
    for view, actor in itertools.product(
        set(VIEWS) - {"/cloud.svg", *UNDRAWABLE, ".sql"}, [None, ROOT_ACTOR]
    ):
        response = await site.get(f"/odd/{tilde_encode(MARKUP)}/-/pca{view}?{query}", actor)
        assert response.status_code in (200, 302), view
        assert_well_formed(response)
