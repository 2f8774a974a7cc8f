"""A new filter on a table that is already read takes its rows from the cached column store."""

import numpy as np
import pytest
from filter_support import OwnRows, assert_same_document, serve_matching_rows, write_filter_table
from plugins import register_plugin
from support import Site, run_sql

from datasette_acp.scan import scanner

URL = "/data/t/-/pca.json?_exclude=owner&"


@pytest.fixture
def path(tmp_path):
    return write_filter_table(tmp_path)


@pytest.fixture
def block_reads(monkeypatch):
    """The rowid range of each block that is read from SQLite in this process."""
    ranges, read_block = [], scanner.read_block

    def record_read(*arguments):
        ranges.append(arguments[-1])
        return read_block(*arguments)

    monkeypatch.setattr(scanner, "read_block", record_read)
    return ranges


async def serve_read_table(path, workers=0):
    site = Site(path, plugin={"workers": workers})
    await site.get_json(URL)
    return site


def generate_filters(seed):
    """Pairs of a query string and the same filter in SQL. Some cells equal each threshold."""
    random = np.random.default_rng(seed)
    low, high = random.uniform(42, 47), random.uniform(53, 58)
    return [
        ("kind=red", "kind = 'red'"),
        ("kind__in=red,pink&b__notnull=1", "kind in ('red', 'pink') and b is not null"),
        (f"b__gt={low:.2f}&b__lte={high:.2f}", f"b > {low:.2f} and b <= {high:.2f}"),
        (f"kind__not=green&a__gte={low:.2f}", f"kind != 'green' and a >= {low:.2f}"),
        (f"c__not={high:.2f}&a__lt={high:.2f}", f"c != {high:.2f} and a < {high:.2f}"),
        ("owner=2", "owner = 2"),
        ("id__gt=60000", "id > 60000"),
        (f"_where=a > b or c > {high}", f"a > b or c > {high}"),
    ]


async def test_a_new_filter_equals_a_table_of_its_rows_without_a_scan(path, block_reads):
    run_sql(path, "update t set b = 9e999 where id % 997 = 0")  # read as missing, but not NULL
    site = await serve_read_table(path)
    for query, condition in generate_filters(seed=1):
        block_reads.clear()
        actual = await site.get_json(URL + query)
        assert not block_reads, query
        assert_same_document(actual, await serve_matching_rows(path, condition).get_json(URL))


async def test_supplementary_rows_and_scores_come_from_the_cached_store(path, block_reads):
    url = "/data/t/-/pca/scores.csv?_exclude=owner&_sup_where=a > 55"
    site = await serve_read_table(path)
    block_reads.clear()
    actual = (await site.get(url + "&kind=red")).text.splitlines()
    assert not block_reads
    expected = (await serve_matching_rows(path, "kind = 'red'").get(url)).text.splitlines()
    assert actual[0] == expected[0]
    columns = [index for index, name in enumerate(actual[0].split(",")) if name in ("id", "pc1")]
    np.testing.assert_allclose(
        *(np.genfromtxt(lines[1:], delimiter=",", usecols=columns) for lines in (actual, expected)),
        atol=1e-9,
    )


async def test_a_job_process_filters_its_cached_store(path):
    site = await serve_read_table(path, workers=2)
    actual = await site.get_json(URL + "kind=red")
    assert_same_document(actual, await serve_matching_rows(path, "kind = 'red'").get_json(URL))


@pytest.mark.parametrize(
    "update",
    [
        "set d = '1,5' where kind = 'blue' and id % 50 = 0",
        "set d = 'unknown' where kind = 'blue' and id % 50 = 0",
        "set a = null, b = null, c = null, d = null, kind = null, owner = null where id % 999 = 0",
    ],
)
async def test_text_and_blank_rows_outside_the_filter_have_no_influence(path, update):
    run_sql(path, f"update t {update}")
    actual = await (await serve_read_table(path)).get_json(URL + "kind=red")
    assert_same_document(actual, await serve_matching_rows(path, "kind = 'red'").get_json(URL))


async def test_a_collation_is_respected(path, block_reads):
    run_sql(
        path,
        """
        alter table t add column region text collate nocase;
        update t set region = iif(a < 47, 'south', iif(a < 52, 'North', 'north'));
        """,
    )
    site = await serve_read_table(path)
    block_reads.clear()
    actual = await site.get_json(URL + "region=NORTH")
    assert not block_reads
    assert_same_document(actual, await serve_matching_rows(path, "a >= 47").get_json(URL))


async def test_a_store_read_before_a_write_is_not_used(path):
    site = await serve_read_table(path)
    run_sql(path, "update t set a = a * c where id % 2")
    actual = await site.get_json(URL + "kind=red")
    assert_same_document(actual, await serve_matching_rows(path, "kind = 'red'").get_json(URL))


async def test_rows_that_a_plugin_selects_are_scanned(path, block_reads):
    with register_plugin(OwnRows()):
        site = await serve_read_table(path)
        block_reads.clear()
        actual = await site.get_json(URL, {"id": "visitor", "owner": 1})
    assert block_reads
    assert_same_document(actual, await serve_matching_rows(path, "owner = 1").get_json(URL))
