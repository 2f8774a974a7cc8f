"""`parse`, the scan's parsers and `to_sql` give the same number for any cell."""

import random
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from datasette_acp.parsing.columns import parse_cells, parse_joined
from datasette_acp.parsing.format_counts import NO_TEXT
from datasette_acp.parsing.number_format import NumberFormat
from datasette_acp.parsing.number_sql import build_number_sql
from datasette_acp.parsing.numbers import STANDARD_CHARACTERS

EVERY_NOTATION = {
    "footnotes": True,
    "suffixes": (" bu", " kg", " p", "°C", "e"),
    "prefixes": ("CHF",),
    "detection_limits": True,
    "trailing_minus": True,
    "durations": True,
}
FORMATS = {
    "decorated": NumberFormat(decorated=True),
    "comma": NumberFormat(comma=True, decorated=True),
    "sentinels": NumberFormat(decorated=True, sentinels=(-9.0, 99.0)),
    "dollars": NumberFormat(decorated=True, layout=("$", ",", 1, "")),
    "euros": NumberFormat(comma=True, decorated=True, layout=("", ".", 1, "€")),
    "unit": NumberFormat(suffixes=(" kg",), layout=("", "", 0, " kg")),
    "notations": NumberFormat(**EVERY_NOTATION),
    "notations_with_comma": NumberFormat(comma=True, **EVERY_NOTATION),
    "non_ascii": NumberFormat(decorated=True, has_non_ascii_digits=True),
    "non_ascii_notations": NumberFormat(comma=True, has_non_ascii_digits=True, **EVERY_NOTATION),
    "trace": NumberFormat(
        detection_limits=True, labels=("t",), label_values=(0.0,), na_values=("<1",)
    ),
    "labels_only": NumberFormat(
        labels=("5", "5.0", "très", "t"), label_values=(1.0, 1.0, 2.0, 3.0), labels_only=True
    ),
}
NUMBERS = ["5", "12", "99", "-9", "0", "1", "0.5", "43.10", "1,5", "1,234.5", "1.234,5", "1 234"]
NUMBERS += ["1e3", "007", "1:02:03", "0:59", "59:30.25", "2:05,5", "1:60", "T", "Très", "NA", ""]
AFFIXES = [" ", "\t", "\u00a0", "-", "−", "+", "(", ")", "$", "€", "%", "<", "≤", "*", "†", "[1]"]
AFFIXES += ["[", "]", " kg", " p", " bu", "°C", "e", "CHF", ":", ".", ",", "\0", "k", "'", "3"]
STORED = [None, 5, 5.0, -9, 99.0, 2.5, float("inf"), b"5", b"", "9" * 400 + ":00"]


def generate_cells(seed, count, has_non_ascii_digits=False):
    generator = random.Random(seed)
    variants = {}
    for variant, character in STANDARD_CHARACTERS.items() if has_non_ascii_digits else ():
        variants.setdefault(character, [character] * 2).append(variant)

    def generate_cell():
        text = generate_affix() + generator.choice(NUMBERS) + generate_affix()
        return "".join(generator.choice(variants.get(each, each)) for each in text)

    def generate_affix():
        return "".join(generator.choices(AFFIXES, k=generator.choice([0, 0, 1, 1, 2, 3])))

    return [generate_cell() for _ in range(count)]


def evaluate_in_sql(number_format, cells):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("create table t (body)")  # also the name of a step of the SQL reader
        connection.executemany("insert into t values (?)", zip(cells))
        rows = connection.execute(f"select {build_number_sql('t.body', number_format)} from t")
        return np.array([value for (value,) in rows], dtype=float)


def assert_readers_agree(number_format, cells):
    expected = np.array([number_format.parse(cell) for cell in cells])
    scanned = parse_cells(cells, number_format)[0]
    scanned[np.isinf(scanned) | np.isin(scanned, number_format.sentinels)] = np.nan
    for actual in (scanned, evaluate_in_sql(number_format, cells)):
        is_equal = np.isclose(actual, expected, rtol=1e-14, atol=0, equal_nan=True)
        assert [cells[index] for index in np.flatnonzero(~is_equal)][:10] == []
    assert np.isfinite(expected).sum() > len(cells) / 200


@pytest.mark.parametrize("name", FORMATS)
def test_every_reader_agrees(name):
    cells = generate_cells(0, 3000, FORMATS[name].has_non_ascii_digits)
    assert_readers_agree(FORMATS[name], cells + STORED)


@pytest.mark.parametrize(
    "cell, expected",
    [
        ("72.6 p", 72.6),
        ("12[1][note 2]", 12),
        ("45†", 45),
        ("1,200 kg[3]", 1200),
        ("−21.5°C", -21.5),
        ("CHF 12'500", 12500),
        ("<0.5 kg", 0.25),
        ("43.10-", -43.1),
        ("1:02:03", 3723),
        ("2:05.5", 125.5),
        ("－１，２３４．５\u3000kg", -1234.5),
        ("١٢٫٥", 12.5),
        ("۱۲", 12),
        ("१२", 12),
        ("１：０５", 65),
        ("2²", np.nan),
        ("1.2k", np.nan),
        ("3M", np.nan),
        ("22-23", np.nan),
        ("2021-03-04", np.nan),
        ("1:75", np.nan),
    ],
)
def test_notations(cell, expected):
    np.testing.assert_equal(FORMATS["notations"].parse(cell), expected)


@pytest.mark.parametrize("other_cell", ["7.5 kg", "", "NA", "8", "nan kg", "2 lb", "1,200.5 kg"])
def test_a_joined_column_with_a_unit_equals_its_cells(other_cell):
    cells = ["1.25 kg", "30 kg", other_cell, "-4.5 kg"]
    values, counts = parse_joined("|".join(cells), FORMATS["unit"], NO_TEXT)
    expected_values, expected = parse_cells(cells, FORMATS["unit"])
    np.testing.assert_array_equal(values, expected_values)
    assert (counts.patterns, counts.converted_count) == (
        expected.patterns,
        expected.converted_count,
    )
    assert (counts.unreadable_count, bool(counts.point)) == (expected.unreadable_count, True)
