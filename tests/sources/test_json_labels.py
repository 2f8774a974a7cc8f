"""The label decoder against the JSON parser."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from datasette_acp.sources.reshaping import json_labels

LABELS = (
    st.none() | st.integers(-3, 3) | st.text('a,"\\é\0[ ', max_size=3) | st.text("ab,", max_size=20)
)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(rows=st.lists(st.tuples(LABELS, LABELS), max_size=12), hash_bits=st.sampled_from([1, 17]))
def test_labels_round_trip_even_when_hashes_collide(rows, hash_bits):
    columns = [[row[index] for row in rows * 2] for index in range(2)]
    arrays = [json.dumps(c, separators=",:", ensure_ascii=False).encode() for c in columns]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_labels, "HASH_BITS", hash_bits)
        labels = json_labels.decode_labels(arrays, 2 * len(rows))
    assert [np.array(c, object)[labels.positions].tolist() for c in labels.distinct] == columns
