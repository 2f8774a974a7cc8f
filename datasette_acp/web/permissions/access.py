"""Who may read what, and who may save. Datasette checks nothing on a plugin's routes."""

from typing import Any

from datasette.utils import actor_matches_allow

from ...errors import AcpError
from ...messages import _
from .. import compat
from ..compat import Actor, Rule, StoredQuery
from ..config import get_settings
lazy from ...persistence.record import Origin


def make_forbidden_error() -> AcpError:
    return AcpError(
        "forbidden", _("You do not have permission to see these rows. Try signing in."), 403
    )


async def require_table(datasette: Any, actor: Actor, database: str, table: str) -> None:
    if not await compat.can_view_table(datasette, actor, database, table):
        raise make_forbidden_error()


async def require_stored_query(
    datasette: Any, actor: Actor, database: str, name: str, query: StoredQuery
) -> None:
    if not await compat.can_view_query(datasette, actor, database, name):
        raise make_forbidden_error()
    if not query.is_trusted:
        await require_sql(datasette, actor, database)


async def require_sql(datasette: Any, actor: Actor, database: str) -> None:
    if not await compat.can_execute_sql(datasette, actor, database):
        raise AcpError(
            "forbidden",
            _("You do not have permission to run SQL here. Use the table's own filters."),
            403,
        )


async def require_save(datasette: Any, actor: Actor, db: Any, origin: Origin) -> None:
    if not db.is_mutable or (db.is_memory and not db.memory_name):
        raise AcpError(
            "read_only", _("This database is read-only, so scores cannot be saved in it."), 403
        )
    table = origin.name if origin.kind == "table" else None
    configured = actor_matches_allow(actor, get_settings(datasette, db.name, table).allow_save)
    if not await compat.can_save(datasette, actor, db.name, table, configured):
        raise AcpError(
            "forbidden",
            _("Saving scores in this database needs the acp-save permission. Try signing in."),
            403,
        )


async def can_save(datasette: Any, actor: Actor, db: Any, origin: Origin) -> bool:
    try:
        await require_save(datasette, actor, db, origin)
    except AcpError:
        return False
    return True


def list_save_rules(datasette: Any, actor: Actor) -> list[Rule]:
    """The allow_save decision for this actor, at each level where it changes."""

    def is_allowed(database: str | None, table: str | None) -> bool:
        return actor_matches_allow(actor, get_settings(datasette, database, table).allow_save)

    rules: list[Rule] = [(None, None, True)] if is_allowed(None, None) else []
    for database, block in compat.get_configured_databases(datasette).items():
        for table in [None, *((block or {}).get("tables") or ())]:
            if (decision := is_allowed(database, table)) != is_allowed(table and database, None):
                rules.append((database, table, decision))
    return [] if compat.is_root(datasette, actor) else rules
