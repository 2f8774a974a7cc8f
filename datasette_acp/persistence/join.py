"""An example query on saved scores."""

from dataclasses import dataclass

from ..sqlite.connection import Connection
from ..sqlite.schema import list_columns, read_primary_key
from ..sqlite.syntax import fold_identifier_case, quote_identifier
from .markers import SCORES
from .store import SavedAnalysis


@dataclass(frozen=True)
class ExampleQuery:
    sql: str
    is_join: bool  # scores of a keyless source already have its columns


def build_example_query(connection: Connection, saved: SavedAnalysis) -> ExampleQuery | None:
    if SCORES not in saved.parts:
        return None
    name, origin = saved.parts[SCORES].name, saved.origin
    columns = list_columns(connection, name)
    is_vector = saved.kind == "vector"
    if not is_vector and "pc1" not in columns:
        return None
    first_score = len(columns) - 1 if is_vector else columns.index("pc1")
    identity, scores = columns[:first_score], columns[first_score:]
    table = f"{quote_identifier(name)} as scores"
    # Ranks are within a period, so the latest period comes first.
    times = saved.record.get_option_values("_time") if "pc1_rank" in scores else []
    key = saved.record.get_option_values("_pivot_index") or list(
        read_primary_key(connection, origin.name) if origin.kind == "table" else ()
    )
    if origin.kind != "table" or saved.record.is_transposed or len(key) != len(identity):
        if is_vector:
            return None
        order = _build_order("scores", [time for time in times if time in identity])
        return ExampleQuery(f"select * from {table} {order}", is_join=False)
    condition = " and ".join(
        f"scores.{quote_identifier(saved_column)} = source.{quote_identifier(source_column)}"
        for source_column, saved_column in zip(key, identity, strict=True)
    )
    source_columns = set(map(fold_identifier_case, list_columns(connection, origin.name)))
    selection = ", ".join(_select_score_column(column, source_columns) for column in scores)
    order = _build_order("source", [t for t in times if fold_identifier_case(t) in source_columns])
    sql = (
        f"select source.*, {selection}\nfrom {quote_identifier(origin.name)} as source\n"
        f"join {table} on {condition}"
    )
    return ExampleQuery(sql if is_vector else f"{sql}\n{order}", is_join=True)


def _build_order(alias: str, time_columns: list[str]) -> str:
    terms = [f"{alias}.{quote_identifier(name)} desc" for name in time_columns]
    return f"order by {', '.join([*terms, 'scores.pc1 desc'])}"


def _select_score_column(column: str, source_columns: set[str]) -> str:
    alias = column
    while fold_identifier_case(alias) in source_columns:
        alias = f"scores_{alias}"
    expression = f"scores.{quote_identifier(column)}"
    return expression if alias == column else f"{expression} as {quote_identifier(alias)}"
