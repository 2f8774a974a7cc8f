"""The SQL function acp_project(saved_table, vector). numpy is loaded by its first call."""

from functools import lru_cache
from typing import Any

from ..sqlite.connection import Connection, fetch_all
from .record import read_model
lazy from ..features.pipeline import Pipeline
lazy from .store import require_saved

CACHED_PIPELINES = 4


def register_project_function(connection: Connection) -> None:
    @lru_cache(CACHED_PIPELINES)
    def load_pipeline(table: str, _schema_version: int) -> Any:
        record = require_saved(connection, table).record
        return Pipeline.from_json(read_model(connection, record.id))

    def project_vector(table: str, vector: bytes | str | None) -> bytes | None:
        # Every save changes the schema, and so invalidates the cache.
        ((schema_version,),) = fetch_all(connection, "pragma main.schema_version")
        pipeline = load_pipeline(table, schema_version)
        if vector is None:
            return None
        (column,) = pipeline.features.column_names
        return pipeline.transform([{column: vector}]).astype("<f4").tobytes()

    # Deterministic, so that SQLite reduces a constant vector once and not for every row.
    connection.create_function("acp_project", 2, project_vector, deterministic=True)
