"""World, continents and income groups among countries; a country among its subdivisions."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from ...messages import ngettext
from ...parsing.names import split_words
from ..decisions import Decision, make_adjustment_id
from ..profile import Profile
from ..row_exclusions import RowCondition
from ..sample import ColumnSample
from ..text_columns import contains_labels, count_text_values, probe_text_values
from . import geography
from .named_roles import DATE_WORDS, YEAR_WORDS

KIND = "aggregate"
MIN_TERRITORIES = 4
MAX_TERRITORIES = 2000
SCREENED_VALUES = 12
PANEL_SAMPLE_ROWS = 20_000
# Among this many countries, these words denote aggregates however the rows are arranged.
MANY_TERRITORIES = 20
CONCLUSIVE_WORDS = {"world", "monde", "wld", "income", "oecd", "ocde"}
PERIOD_WORDS = YEAR_WORDS | DATE_WORDS | {"period", "periode", "quarter", "month", "week", "day"}


def exclude_aggregate_rows(profile: Profile) -> Iterator[Decision]:
    if profile.is_disabled(KIND):
        return
    names = [
        name for name, sample in profile.sample.columns.items() if _may_name_territories(sample)
    ]
    for name in sorted(names, key=lambda name: _contains_codes(profile.sample.columns[name])):
        probed = probe_text_values(profile.dataset, [name]).get(name, set())
        if len(probed) > MAX_TERRITORIES or not _find_aggregates(sorted(probed))[1]:
            continue
        counts = count_text_values(profile.dataset, name, MAX_TERRITORIES) or Counter()
        territories, aggregates = _find_aggregates(list(counts))
        if aggregates and _is_row_identifier(profile, name, counts, territories, aggregates):
            conditions = [RowCondition(name, tuple(aggregates))]
            if count := profile.count_rows(conditions, sum(map(counts.__getitem__, aggregates))):
                message = ngettext(
                    "{count} row is an aggregate of other rows and was left out: {labels:q}.",
                    "{count} rows are aggregates of other rows and were left out, "
                    "such as {labels:q}.",
                    count,
                    labels=sorted(aggregates, key=_rank_example)[:3],
                )
                adjustment_id = make_adjustment_id(KIND, name)
                yield Decision.exclude_rows(KIND, count, message, conditions, id=adjustment_id)


def _may_name_territories(sample: ColumnSample) -> bool:
    if not (sample.is_mostly_text and contains_labels(sample)):
        return False
    texts = (cell for cell in dict.fromkeys(sample.cells) if isinstance(cell, str) and cell)
    values = list(islice(texts, SCREENED_VALUES))
    tests = (geography.is_country, geography.is_subdivision, geography.is_country_group)
    return sum(any(test(value) for test in tests) for value in values) > len(values) / 3


def _contains_codes(sample: ColumnSample) -> bool:
    """Names go first, since they make the clearer message."""
    return all(str(cell).isupper() for cell in sample.distinct_cells)


def _rank_example(label: str) -> tuple[bool, int]:
    return CONCLUSIVE_WORDS.isdisjoint(split_words(label)[:1]), len(label)


def _find_aggregates(values: list[str]) -> tuple[list[str], list[str]]:
    """The territories and their aggregates, if most of `values` are territories."""
    values = [value for value in values if value.strip()]
    territories = list(filter(geography.is_country, values))
    aggregates = list(filter(geography.is_country_group, values))
    country_code, subdivisions = geography.find_subdivisions(values)
    if len(subdivisions) > len(territories):
        territories = subdivisions
        aggregates = [value for value in aggregates if value not in territories]
        aggregates += [
            value
            for value in values
            if value not in (*territories, *aggregates)
            and geography.is_national_aggregate(value, country_code)
        ]
        regions = [
            territory for territory in territories if geography.is_region(territory, country_code)
        ]
        if 3 * len(regions) <= len(territories):
            territories, aggregates = (
                [x for x in territories if x not in regions],
                aggregates + regions,
            )
    is_geographic = len(territories) >= MIN_TERRITORIES and len(territories) > len(values) / 2
    return (territories, aggregates) if is_geographic else ([], [])


def _is_row_identifier(
    profile: Profile, name: str, counts: Counter[str], territories: list[str], aggregates: list[str]
) -> bool:
    """Whether each row describes its territory. A car whose origin is Europe is no aggregate."""
    words = {word for label in aggregates for word in split_words(label)}
    if len(territories) >= MANY_TERRITORIES and words & CONCLUSIVE_WORDS:
        return True
    sizes = [counts[territory] for territory in territories]
    periods = [other for other in profile.sample.columns if PERIOD_WORDS & set(split_words(other))]
    size, frequency = Counter(sizes).most_common(1)[0]
    is_balanced = size * frequency > sum(sizes) / 2 and size >= max(
        map(counts.__getitem__, aggregates)
    )
    return is_balanced or any(_is_panel(profile, name, period) for period in periods)


def _is_panel(profile: Profile, name: str, period: str) -> bool:
    """Whether each territory has the same number of rows in most periods."""
    rows = profile.dataset.rows
    pairs = f"select {rows.columns[name]}, {rows.columns[period]}"
    records = profile.dataset.fetch_rows(
        f"{pairs} {rows.build_from_clause()} limit {PANEL_SAMPLE_ROWS}"
    )
    sizes = Counter(records)
    territory_count, period_count = (len(set(values)) for values in zip(*sizes, strict=True))
    is_even = Counter(sizes.values()).most_common(1)[0][1] >= 0.9 * len(sizes)
    return is_even and len(sizes) >= 0.4 * territory_count * period_count
