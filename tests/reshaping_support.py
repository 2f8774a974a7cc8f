"""Long tables built from a known wide matrix."""

from reading_support import make_matrix

LONG_COLUMNS = ["site", "indicator", "value"]
PIVOT = "_pivot_index=site&_pivot_column=indicator&_pivot_value=value"
MATRIX = make_matrix(12, 3)
INDICATORS = ["a", "b", "c"]


def make_site_names(count):
    return [f"site {number:02}" for number in range(count)]


def melt_matrix(matrix=MATRIX, sites=None, indicators=INDICATORS):
    """One [site, indicator, value] row for each cell."""
    rows = matrix if isinstance(matrix, list) else matrix.tolist()
    return [
        [site, indicator, value]
        for site, row in zip(sites or make_site_names(len(rows)), rows, strict=True)
        for indicator, value in zip(indicators, row, strict=True)
    ]


def get_adjustment_ids(summary):
    return [adjustment["id"] for adjustment in summary["adjustments"]]
