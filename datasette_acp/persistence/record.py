"""The record of saved analyses: one row of `_acp_analyses` for each. No numpy here."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from ..errors import AcpError
from ..messages import _
from ..sqlite.connection import Connection, fetch_all, wrap_connection
from ..sqlite.schema import contains_identifier, is_name_taken, list_columns
from .markers import (
    FORMAT,
    READABLE_FORMATS,
    RECORD,
    TAG,
    Marker,
    Requirements,
    encode_requirements,
    list_marked_relations,
)

TABLE = "_acp_analyses"
_REQUIRED_COLUMNS = (
    *("format", "name", "saved_at", "source_kind", "source", "filters", "options", "row_count"),
    *("percent", "columns"),
)
_PARSE_ERRORS = (ValueError, TypeError, KeyError, AttributeError)

type Pairs = Sequence[tuple[str, str]]
type Axes = list[dict[str, float]]  # each eigenvector, by variable
type RowValues = dict[str, Any]  # by source column; a BLOB is {"hex": …}


@dataclass(frozen=True)
class Origin:
    """Where scores come from, in the terms of the report's URL."""

    kind: str  # table (or view), query (a stored one) or sql
    name: str  # or the SQL itself
    filters: Pairs = ()  # the page's filters or the query's parameters, as (key, value)

    @property
    def url_name(self) -> str | None:
        return None if self.kind == "sql" else self.name


@dataclass(frozen=True)
class Record:
    id: str
    name: str  # at the time of saving
    saved_at: str
    source_kind: str
    source: str
    filters: Pairs
    options: Pairs
    percent: Sequence[float]
    columns: Mapping[str, Sequence[str]]  # by role
    # An open object, whose keys docs/sql.md lists. Empty in format 1.
    details: Mapping[str, Any] = field(default_factory=dict)

    @property
    def origin(self) -> Origin:
        return Origin(self.source_kind, self.source, self.filters)

    @property
    def method(self) -> str:
        if not self.get_option_values("_categorical"):
            return "pca"
        return "famd" if "_column" in dict(self.options) else "mca"

    @property
    def is_transposed(self) -> bool:
        return self.get_option_values("_transpose") == ["1"]

    @property
    def is_reshaped(self) -> bool:
        return self.is_transposed or bool(self.get_option_values("_pivot_column"))

    def get_option_values(self, key: str) -> list[str]:
        return [value for name, value in self.options if name == key and value]


def _parse_pairs(pairs: Any) -> Pairs:
    return [(str(key), str(value)) for key, value in pairs]


def _parse_details(details: Any) -> dict[str, Any]:
    """Validate the keys that are read back, and keep all others."""
    parsers: dict[str, Callable[[Any], Any]] = {
        "supplementary_rows": lambda rows: [dict(row) for row in rows],
        "filter_descriptions": lambda texts: list(map(str, texts)),
        "checksums": dict,
    }
    return {key: parsers[key](value) if key in parsers else value for key, value in details.items()}


# The JSON columns and their validation, since any writer may edit the table.
_JSON_PARSERS: dict[str, Callable[[Any], Any]] = {
    "filters": _parse_pairs,
    "options": _parse_pairs,
    "percent": lambda shares: [float(share) for share in shares],
    "columns": lambda by_role: {role: list(map(str, names)) for role, names in by_role.items()},
    "details": _parse_details,
}


def has_record_table(connection: Connection) -> bool:
    sql = (
        "select 1 from main.sqlite_master "
        "where type = 'table' and name = ? collate nocase and instr(sql, ?)"
    )
    return bool(fetch_all(connection, sql, [TABLE, f"{TAG}{RECORD}:"]))


def read_records(connection: Connection) -> dict[str, Record]:
    """By id. A row that is corrupt, or in an unknown format, is omitted."""
    columns = list_columns(connection, TABLE) if has_record_table(connection) else []
    if "format" not in columns:
        return {}
    names = ["format", *(field.name for field in fields(Record) if field.name in columns)]
    records = {}
    for format, *cells in fetch_all(connection, f"select {', '.join(names)} from main.{TABLE}"):
        if format in READABLE_FORMATS:
            with suppress(*_PARSE_ERRORS):
                record = _parse_record(dict(zip(names[1:], cells, strict=True)))
                records[record.id] = record
    return records


def _parse_record(row: dict[str, Any]) -> Record:
    values: dict[str, Any] = {
        name: _JSON_PARSERS[name](json.loads(cell)) if name in _JSON_PARSERS else str(cell)
        for name, cell in row.items()
        if cell is not None
    }
    return Record(**values)


def read_model(connection: Connection, record_id: str) -> dict[str, Any]:
    """The JSON of the fitted pipeline. Empty if it is missing or corrupt."""
    if "model" in list_columns(connection, TABLE):
        rows = fetch_all(connection, f"select model from main.{TABLE} where id = ?", [record_id])
        with suppress(*_PARSE_ERRORS):
            ((text,),) = rows
            return dict(json.loads(text))
    return {}


def read_axes(connection: Connection, record_id: str) -> Axes:
    model = read_model(connection, record_id)
    with suppress(*_PARSE_ERRORS):
        return [
            dict(zip(model["variables"], map(float, axis), strict=True))
            for axis in model["eigenvectors"]
        ]
    return []


def insert_record(
    connection: Connection,
    record: Record,
    row_count: int,
    requirements: Requirements,
    model: Mapping[str, Any],
) -> None:
    if not has_record_table(connection) and is_name_taken(connection, TABLE):
        message = _(
            "Saved analyses are listed in a table called {name:q}, and something else "
            "has that name. Rename it first.",
            name=TABLE,
        )
        raise AcpError("name_taken", message, 409)
    row = {
        name: json.dumps(value) if name in _JSON_PARSERS else value
        for name, value in asdict(record).items()
    }
    row.update(
        format=FORMAT,
        row_count=row_count,
        needs=encode_requirements(requirements),
        model=json.dumps(model),
    )
    wrap_connection(connection).table(TABLE).insert(
        row,
        pk="id",
        column_order=["id", *_REQUIRED_COLUMNS, "needs", "model", "details"],
        not_null=_REQUIRED_COLUMNS,
        defaults=dict.fromkeys(["needs", "model"], Marker(RECORD).to_default_expression()),
        alter=True,  # a format 1 table has no `details` column
    )


def delete_orphan_records(connection: Connection) -> None:
    """Delete the rows whose tables are all dropped, then the table if it is empty and unused."""
    if not has_record_table(connection):
        return
    ids = json.dumps([relation.marker.id for relation in list_marked_relations(connection)])
    connection.execute(
        f"delete from main.{TABLE} where id not in (select value from json_each(?))", [ids]
    )
    if fetch_all(connection, f"select 1 from main.{TABLE} limit 1"):
        return
    others_sql = (
        "select sql from main.sqlite_master where sql not null and name != ? collate nocase"
    )
    if not any(
        contains_identifier(sql, TABLE) for (sql,) in fetch_all(connection, others_sql, [TABLE])
    ):
        connection.execute(f"drop table main.{TABLE}")
