"""Notes under a table are reported as notes, not as rows with missing values."""

import pytest
from reading_support import (
    NAMES,
    Table,
    append_columns,
    assert_analyses,
    get_dropped_counts,
    make_matrix,
)

MATRIX = make_matrix()
ROWS = append_columns(MATRIX, [f"Town {letter}{n}" for letter in "ABCD" for n in range(10)])


def make_table(directory, texts, blank=None):
    return Table(directory, [*NAMES, "town"], [*ROWS, *([blank] * 3 + [text] for text in texts)])


@pytest.mark.parametrize("blank", [None, ""])
@pytest.mark.parametrize(
    "notes",
    [
        ["Source: Office for National Statistics"],
        ["Champ : France métropolitaine", "Insee, 2024"],
        ["* Provisional", "(1) Includes the islands"],
        ["Figures may not add up because of rounding."],
    ],
)
async def test_notes_are_an_adjustment(tmp_path, notes, blank):
    table = make_table(tmp_path, notes, blank)
    summary = await table.get_summary()
    assert_analyses(summary, MATRIX)
    assert get_dropped_counts(summary) == {"footnote": len(notes)}
    (adjustment,) = summary["adjustments"]
    assert notes[0] in adjustment["message"]
    undone = await table.get_summary(f"_disable={adjustment['id']}")
    assert get_dropped_counts(undone) == {"missing": len(notes)}


async def test_an_entity_without_values_is_not_a_note(tmp_path):
    texts = ["Saint Vincent and the Grenadines", None, "Source: our survey"]
    summary = await make_table(tmp_path, texts).get_summary()
    assert get_dropped_counts(summary) == {"missing": 1, "blank": 1, "footnote": 1}
