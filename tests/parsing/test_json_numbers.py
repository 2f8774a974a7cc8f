"""The JSON shortcut either declines a column of text, or agrees with Python's own float."""

import math
from unittest.mock import patch

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from datasette_acp.parsing import columns

MARKERS = ["", "NA", "null"]
CELLS = st.one_of(
    st.floats(allow_nan=False, allow_infinity=False).map(repr),
    st.integers(-(10**30), 10**30).map(str),
    st.sampled_from([*MARKERS, "true", "false", "nan", "1e999", '"1"', "[1]", "1]", " null"]),
    st.text("0123456789.-+eE \t\n\0", max_size=6),
)


@given(
    st.lists(CELLS, min_size=1, max_size=8), st.sets(st.sampled_from(MARKERS)), st.integers(0, 30)
)
@example(["", "1.5", "", "", "NA", "2", ""], {"", "NA"}, 3)
def test_cells_are_declined_or_read_exactly(cells, markers, chunk_length):
    with patch.object(columns, "JSON_CHUNK_LENGTH", chunk_length):
        values = columns.parse_json_numbers(",".join(cells), markers)
    if values is None:
        assert not all(cell in markers or cell in ("1.5", "2") for cell in cells)
    else:
        expected = [math.nan if cell.strip() in markers else float(cell) for cell in cells]
        np.testing.assert_array_equal(values, expected)
