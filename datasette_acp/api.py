"""PCA of a table from Python, for notebooks and other plugins. See docs/python.md."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .analysis.data import FittedData
from .analysis.scores import ScoreTable
from .analysis.session import AnalysisSession
from .decomposition import Model
from .errors import AcpError
from .execution.tasks import build_summary
from .features.pipeline import Pipeline
from .messages import _, get_translator
from .options import Options
from .options.arguments import parse_options
from .scan.pool import WorkerPool
from .settings import Settings
from .sources.source import Database, Source
from .sqlite.connection import Connection, decode_lossy, fetch_all, make_file_uri, use_text_factory
from .sqlite.errors import translate_errors
from .sqlite.syntax import quote_identifier

__all__ = ["AcpError", "Result", "analyse"]

# A site's limits protect it from its visitors, and do not apply to a local caller.
UNLIMITED = Settings(max_cells=2**50, max_columns=2**20)


@dataclass(frozen=True)
class Result:
    summary: dict[str, Any]
    scores: dict[str, Any]  # by column: lists for what identifies a row, arrays for the rest
    pipeline: Pipeline[Model]

    @property
    def model(self) -> Model:
        return self.pipeline.model


def analyse(
    connection: Connection,
    table: str | None = None,
    *,
    sql: str | None = None,
    where: str = "",
    params: Mapping[str, Any] | None = None,
    **options: Any,
) -> Result:
    """Analyse a table, view or query. Options are those of the URL, without their underscore."""
    parsed = parse_options(options)
    source = make_local_source(table, sql, where, params or {}, parsed)

    def build_result(data: FittedData) -> Result:
        summary = build_summary(data, get_translator(parsed.lang or "en"))
        scores = _collect_score_columns(ScoreTable(data, parsed.extra))
        return Result(summary, scores, data.analysis.pipeline)

    with (
        translate_errors(connection),
        use_text_factory(connection, decode_lossy),
        _preserve_connection_state(connection),
    ):
        workers = WorkerPool(UNLIMITED.workers)
        session = AnalysisSession(_describe_database(connection), source, UNLIMITED, workers)
        return session.run(parsed, build_result)


def make_local_source(
    table: str | None, sql: str | None, where: str, params: Mapping[str, Any], options: Options
) -> Source:
    if (table is None) == (sql is None):
        raise AcpError("bad_source", _("Give either a table or an SQL query, and not both."))
    return Source(table, sql, where, params, plain_where=not where, mark=options.sup_where)


def _describe_database(connection: Connection) -> Database:
    """Workers may read the file too, unless this connection reads other rows than they would."""
    path = fetch_all(connection, "pragma database_list")[0][2]
    private = (
        connection.in_transaction
        or fetch_all(connection, "pragma main.locking_mode")[0][0] == "exclusive"
        or fetch_all(connection, "select 1 from temp.sqlite_master limit 1")
    )
    if private or not Path(path).is_file():
        return Database(lambda: connection)
    return Database(lambda: connection, path, make_file_uri(path, "mode=ro"))


def _collect_score_columns(table: ScoreTable) -> dict[str, Any]:
    identity: list[list[Any]] = [[] for _name in table.names[: -len(table.scores)]]
    blocks = []
    for rowids, arrays in table.iter_blocks():
        for column, cells in zip(identity, table.fetch_identity(rowids.tolist()), strict=True):
            column += cells
        blocks.append(arrays)
    scores = map(np.concatenate, zip(*blocks, strict=True))
    return dict(zip(table.names, [*identity, *scores], strict=True))


@contextmanager
def _preserve_connection_state(connection: Connection) -> Iterator[None]:
    """Rows may be copied into a temporary table; this drops it and restores the settings."""
    _require_idle(connection)
    tables = "select name from temp.sqlite_master where type = 'table'"
    existing = set(fetch_all(connection, tables))
    pragmas = {
        name: fetch_all(connection, f"pragma {name}")[0][0]
        for name in ("temp.max_page_count", "query_only")
    }
    try:
        fetch_all(connection, "pragma query_only = 0")
        yield
    finally:
        for (name,) in set(fetch_all(connection, tables)) - existing:
            fetch_all(connection, f"drop table temp.{quote_identifier(name)}")
        for name, value in pragmas.items():
            fetch_all(connection, f"pragma {name} = {value}")


def _require_idle(connection: Connection) -> None:
    """Under a running query SQLite drops no table, and redefines no function: try the latter."""
    try:
        for _attempt in range(2):
            connection.create_function("acp_idle", 0, int)
    except connection.OperationalError:
        message = _("A query is still running on this connection. Fetch all its rows first.")
        raise AcpError("busy_connection", message) from None
