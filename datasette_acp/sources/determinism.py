"""Whether a source's rows depend on nothing but the database's own contents."""

from ..sqlite.authorizer import get_authorizer, get_statement_usage
from ..sqlite.connection import Connection, fetch_all
from ..sqlite.syntax import fold_identifier_case, wrap_in_parentheses
from ..sqlite.timeouts import enforce_timeout
from .source import Source

DETERMINISTIC = 0x800
# SQLite flags these as deterministic, since 'now' is constant within one statement.
CLOCK_FUNCTIONS = {"date", "time", "datetime", "julianday", "unixepoch", "strftime", "timediff"}
SEARCH_FUNCTIONS = {"match", "bm25", "highlight", "snippet", "offsets", "matchinfo"}
BUILTIN_COLLATIONS = {"BINARY", "NOCASE", "RTRIM"}
SELF_CONTAINED_TABLES = {"json_each", "json_tree", "sqlite_master"}


def is_deterministic(connection: Connection, source: Source) -> bool:
    """False with random(), 'now', a plugin's function or a virtual table over external data."""
    is_volatile = f"not builtin or (type = 's' and not flags & {DETERMINISTIC})"
    functions = _find_functions(connection, source, excluded_if=is_volatile)
    return functions is not None and not any(
        name in CLOCK_FUNCTIONS or name.startswith("current_") for name in functions
    )


def is_portable(connection: Connection, source: Source) -> bool:
    """Whether a connection without plugins or extensions would read the same rows."""
    if get_authorizer(connection):
        return False
    with enforce_timeout(connection):
        collations = {name for _index, name in fetch_all(connection, "pragma collation_list")}
    return (
        collations <= BUILTIN_COLLATIONS
        and _find_functions(connection, source, excluded_if="not builtin") is not None
    )


def _find_functions(connection: Connection, source: Source, excluded_if: str) -> set[str] | None:
    """Those that the source calls. None if one is excluded, or if it reads external data."""
    mark = wrap_in_parentheses(source.mark or "1")
    sql = f"select *, {mark} from {source.relation} where {source.condition}"
    with enforce_timeout(connection):
        usage = get_statement_usage(connection, sql, source.params)
        excluded = _fetch_names(connection, f"pragma_function_list where {excluded_if}")
        stored = _fetch_names(
            connection,
            "sqlite_master where rootpage or type = 'view' "
            "or sql like '% using fts%' or sql like '% using rtree%'",
        )
    functions = usage.functions - SEARCH_FUNCTIONS
    tables = {table for table, _within in usage.reads} - SELF_CONTAINED_TABLES
    return functions if functions.isdisjoint(excluded) and tables <= stored else None


def _fetch_names(connection: Connection, rows: str) -> set[str]:
    names = fetch_all(connection, f"select name from {rows}")
    return {fold_identifier_case(name) for (name,) in names}
