"""Saved scores, and their record, are never more visible than their source.

This runs within Datasette's own permission checks, so it must not import numpy.
"""

from typing import Any

from datasette import Forbidden, Request
from datasette.utils import await_me_maybe

# Imported eagerly, the first loads numpy on 0.65 and the second registers no hooks.
lazy from datasette import filters as core_filters
lazy from datasette.plugins import pm

from ...persistence.policies import AccessPolicies, list_with_ancestors
from ...sqlite.syntax import fold_identifier_case
from ..compat import Actor
from ..connections import get_data_version
from .policy_cache import get_policy_cache, load_policies
from .policy_check import PolicyCheck, is_hook_disabled
from .request_scope import get_request_scope

# Past this many policies, one query for all viewable tables is faster than one for each.
PREFETCH_THRESHOLD = 3


async def is_denied(datasette: Any, actor: Actor, database: str, table: str) -> bool:
    """For Datasette 0.65, which checks one table at a time."""
    if is_hook_disabled.get() or database not in datasette.databases:
        return False
    db = datasette.databases[database]
    if (policies := await load_policies(datasette, db)) is None:
        return True
    if fold_identifier_case(table) not in policies:
        return table in _list_broken_references(db, policies)
    return not await PolicyCheck(datasette, actor, db, policies).is_allowed(table)


async def list_denied_tables(datasette: Any, actor: Actor) -> list[tuple[str, str | None]]:
    """For Datasette 1.0, as (database, table). None means all of an unreadable database."""
    databases = [] if is_hook_disabled.get() else list(datasette.databases.values())
    return [
        (db.name, table)
        for db in databases
        for table in await _list_denied_in_database(datasette, actor, db)
    ]


async def _list_denied_in_database(datasette: Any, actor: Actor, db: Any) -> list[str | None]:
    scope, cached_policies = get_request_scope(), get_policy_cache(datasette, db).policies
    cached_names = [policy.name for policy in (cached_policies or {}).values()]
    is_unrelated = scope is not None and not scope.contains_name(db.route)
    # A locked database must not block the pages of the others, which at most list its tables.
    if is_unrelated and not db.is_memory and get_data_version(datasette, db) is None:
        return [None] if cached_policies is None else [*cached_names]
    if (policies := await load_policies(datasette, db)) is None:
        return [None, *cached_names]
    names = [policy.name for policy in policies.values()]
    if scope and is_unrelated and scope.is_in_database(datasette):
        return [*names]  # another database's page shows none of them
    check = PolicyCheck(datasette, actor, db, policies)
    if len(policies) > PREFETCH_THRESHOLD:
        await check.prefetch_viewable_tables()
    denied = [name for name in names if not await check.is_allowed(name)]
    return [*denied, *_list_broken_references(db, policies)]


def _list_broken_references(db: Any, policies: AccessPolicies) -> tuple[str, ...]:
    """Tables to deny on the pages of scores whose foreign key has lost its target column.

    Datasette would fail the page on its label query, which it skips for a denied table.
    """
    scope = get_request_scope()
    if scope is None or scope.is_pca or scope.database_route != db.route:
        return ()
    policy = policies.get(fold_identifier_case(scope.table or ""))
    return policy.broken_references if policy else ()


async def is_marked(datasette: Any, database: str, table: str) -> bool:
    policies = await load_policies(datasette, datasette.databases[database])
    return fold_identifier_case(table) in (policies or {})


async def deny_if_source_filtered(
    datasette: Any, request: Any, database: str, table: str, own_plugin: Any
) -> None:
    """Another plugin may hide some source rows from this actor, and the scores have them all."""
    policies = await load_policies(datasette, datasette.databases[database]) or {}
    sources = {
        name for policy in list_with_ancestors(policies, table) for name in policy.source_tables
    }
    hook = pm.subset_hook_caller("filters_from_request", [own_plugin, core_filters])
    unfiltered = Request({**request.scope, "query_string": b""}, request.receive)
    for source in sources:
        for result in hook(
            request=unfiltered, database=database, table=source, datasette=datasette
        ):
            if (filters := await await_me_maybe(result)) and filters.where_clauses:
                raise Forbidden("view-table")
