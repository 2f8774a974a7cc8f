"""Tables of embeddings."""

from collections.abc import Iterator

from ...errors import Remedy
from ...messages import _, ngettext
from ...parsing.names import split_words
from ..decisions import Decision
from ..profile import Profile
from ..row_exclusions import Cell, RowCondition

MIXED = "mixed_embeddings"
COLLECTION_NAMES = {"collection", "collectionid", "model", "modelid", "modelname", "embeddingmodel"}
# Past these limits the column describes the rows, as the model of a car does.
MAX_COLLECTIONS = 12
MIN_COLLECTION_ROWS = 3
MIN_EMBEDDING_LENGTH = 4  # in a shorter vector, such as a colour, zero is a value


def use_requested_vector(profile: Profile) -> Iterator[Decision]:
    if name := profile.options.vector:
        yield Decision(specs=[profile.sample.make_vector_spec(name)])


def select_vector_column(profile: Profile) -> Iterator[Decision]:
    """With fewer than two other usable columns, analyse the first column of vectors."""
    if profile.is_explicit or profile.vector or len(profile.active) >= 2:
        return
    names = [name for name in profile.sample.vectors if name not in profile.requested_roles]
    if names:
        yield Decision(specs=[profile.sample.make_vector_spec(names[0])])


def select_largest_collection(profile: Profile) -> Iterator[Decision]:
    """Vectors of different models share no space, even when their lengths agree."""
    if not profile.vector or profile.is_disabled(MIXED):
        return
    dataset = profile.dataset
    for name in dataset.schema.columns:
        if "".join(split_words(name)) not in COLLECTION_NAMES:
            continue
        rows = dataset.rows
        selection = rows.build_from_clause(f"{rows.columns[profile.vector]} is not null")
        counts = dataset.fetch_rows(
            f"select {rows.columns[name]} collate binary, count(*) {selection} "
            f"group by 1 order by 2 desc, 1 limit {MAX_COLLECTIONS + 1}"
        )
        values = [value for value, _count in counts if value is not None]
        if not 2 <= len(values) <= MAX_COLLECTIONS or counts[0][1] < MIN_COLLECTION_ROWS:
            continue
        conditions = [RowCondition(name, (values[0],), is_negated=True)]
        if count := profile.count_rows(conditions):
            message = ngettext(
                "Only the vectors whose {column:q} is {value:q} were analysed: {count} other row "
                "may come from another model.",
                "Only the vectors whose {column:q} is {value:q} were analysed: {count} other rows "
                "may come from another model.",
                count,
                column=name,
                value=str(values[0]),
            )
            remedies = tuple(
                Remedy(_("Analyse {value:q}", value=str(value)), filters={name: str(value)})
                for value in values[1:]
            )
            yield Decision.exclude_rows(
                MIXED, count, message, conditions, reason="other_collection", remedies=remedies
            )
            return


def exclude_zero_vectors(profile: Profile) -> Iterator[Decision]:
    """Embedding tools write zeros for an input that they could not embed."""
    if not (name := profile.vector):
        return
    column_store = profile.scan_result.column_store
    summary = column_store.parsed[name]
    if not summary.zero_count or column_store.plan.parsers[name].width < MIN_EMBEDDING_LENGTH:
        return
    cells: dict[Cell, None] = {}
    for block in column_store.iter_blocks():
        rowids = block.rowids[~block.read_parsed(name).any(axis=1)].tolist()
        cells |= {cell: None for (cell,) in profile.dataset.fetch_cells(rowids, [name])}
    conditions = [RowCondition(name, tuple(cells))]
    if count := profile.count_rows(conditions):
        message = ngettext(
            "{count} row has a vector of zeros and was left out.",
            "{count} rows have a vector of zeros and were left out.",
            count,
        )
        yield Decision.exclude_rows("zero_vectors", count, message, conditions, reason="no_values")
