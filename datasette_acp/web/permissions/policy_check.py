"""Evaluating the access policies of one database for one actor. No numpy."""

import asyncio
import contextvars
import json
from collections.abc import Callable, Coroutine
from dataclasses import replace
from typing import Any

from datasette.utils import actor_matches_allow

from ...errors import AcpError
from ...persistence.markers import PermissionRequirement
from ...persistence.policies import AccessPolicies, AccessPolicy, list_with_ancestors
from ...persistence.readers import is_reader
from ...persistence.record import Origin
from .. import compat
from ..compat import Actor
from . import access
from .policy_cache import get_policy_cache
from .request_scope import get_request_scope

is_hook_disabled = contextvars.ContextVar("acp_is_hook_disabled", default=False)


class PolicyCheck:
    def __init__(self, datasette: Any, actor: Actor, db: Any, policies: AccessPolicies) -> None:
        self._datasette, self._actor, self._db, self._policies = datasette, actor, db, policies
        self._scope = get_request_scope()
        key = (db.name, json.dumps(actor, default=repr))
        self._decisions = self._scope.decisions.setdefault(key, {}) if self._scope else {}

    async def prefetch_viewable_tables(self) -> None:
        """One permission query in place of many. A table that it omits is still checked."""
        if not self._decisions:
            query = compat.list_viewable_tables(self._datasette, self._actor, self._db.name)
            self._decisions.update(dict.fromkeys(await _run_without_hook(query), True))

    async def is_allowed(self, table: str) -> bool:
        policies = list_with_ancestors(self._policies, table)
        for policy in policies:
            if not await self._satisfies_policy(policy):
                return False
        if self._is_being_rewritten(policies[0]):
            return True
        must_verify = self._may_request_show_rows(policies[0])
        for policy in policies:
            if policy.copies and not await self._may_read_copies(policy, must_verify):
                if self._scope:
                    self._scope.stale_tables.add((self._db.name, table))
                return False
        return True

    async def _satisfies_policy(self, policy: AccessPolicy) -> bool:
        for requirement in policy.outdated_requirements:
            if not _is_recorded_reader(self._datasette, self._actor, requirement):
                return False
        successors = (PermissionRequirement("table", name) for name in policy.successor_tables)
        for requirement in (*policy.requirements, *successors):
            key = requirement.name if requirement.kind == "table" else requirement
            if not await self._get_or_check(key, _check_requirement, self._db.name, requirement):
                return False
        return True

    async def _get_or_check(
        self, key: Any, check: Callable[..., Coroutine[Any, Any, bool]], *arguments: Any
    ) -> bool:
        if key not in self._decisions:
            query = check(self._datasette, self._actor, *arguments)
            self._decisions[key] = await _run_without_hook(query)
        return self._decisions[key]

    def _is_being_rewritten(self, policy: AccessPolicy) -> bool:
        """Scores with stale copies can still be refreshed, replaced or deleted."""
        if (scope := self._scope) is None:
            return False
        is_source = policy.has_name(scope.table or "")
        return scope.pca_view in ("refresh", "delete") or (
            scope.pca_view == "save" and not is_source
        )

    def _may_request_show_rows(self, policy: AccessPolicy) -> bool:
        """Verifying copies reads both tables, and Datasette 1.0 checks every table on any page."""
        scope, datasette = self._scope, self._datasette
        if scope is None:
            return True
        if scope.table is not None and scope.is_in_database(datasette):
            return policy.has_search_index or scope.contains_name(policy.name)
        return not scope.is_listing(datasette)

    async def _may_read_copies(self, policy: AccessPolicy, must_verify: bool) -> bool:
        """Values that the source no longer has are denied to actors who could not query them."""
        datasette, db, source = self._datasette, self._db, policy.requirements[0]
        assert policy.copies is not None
        cache = get_policy_cache(datasette, db)
        if source.kind == "sql":
            return True  # it requires execute-sql, which reads any table
        if not (must_verify or cache.is_known_stale(policy.copies)):
            return True
        if source.kind == "query":
            query = await compat.get_stored_query(datasette, self._actor, db.name, source.name)
            is_outdated = not query or source.is_redefined(query.sql)
            candidates = [Origin("sql", query.sql)] if query and not query.is_write else []
        else:
            is_outdated = source in policy.outdated_requirements
            names = dict.fromkeys([source.name, *policy.successor_tables])
            candidates = [Origin("table", name) for name in names if not policy.has_name(name)]
        if is_outdated and not source.public:
            return True  # only the readers of that day have passed the checks before this one
        origin = Origin(source.kind, source.name)
        return await self._get_or_check(origin, _is_maintainer, db, origin) or (
            must_verify and await cache.verify_copies(datasette, db, policy.copies, candidates)
        )


async def record_current_access(
    datasette: Any, actor: Actor, db: Any, requirement: PermissionRequirement
) -> PermissionRequirement:
    """Record who can read a source now, in case it is later dropped or redefined."""
    # For a source that is itself saved scores this checks only its own rules.
    check = _check_requirement(datasette, None, db.name, replace(requirement, public=False))
    if await _run_without_hook(check):
        return replace(requirement, public=True)
    allow = compat.find_allow_block(datasette, db.name, requirement.kind, requirement.name)
    query = requirement.kind == "query" and await compat.get_stored_query(
        datasette, actor, db.name, requirement.name
    )
    # The block is not what restricts this source if it allows anyone, or covers a user's query.
    if actor_matches_allow(None, allow) or (query and not query.is_trusted):
        allow = None
    return requirement.restrict_readers(allow, (actor or {}).get("id"))


async def _run_without_hook[T](query: Coroutine[Any, Any, T]) -> T:
    """Run a permission check with this plugin's view-table hook disabled.

    The context is a new one, or Datasette 1.0 would cache the result for the whole request.
    """
    context = contextvars.Context()
    context.run(is_hook_disabled.set, True)
    return await context.run(asyncio.create_task, query)


async def _check_requirement(
    datasette: Any, actor: Actor, database: str, requirement: PermissionRequirement
) -> bool:
    if requirement.kind == "table":
        return await compat.can_view_table(datasette, actor, database, requirement.name)
    if requirement.kind == "sql":
        return await compat.can_execute_sql(datasette, actor, database)
    query = requirement.kind == "query" and await compat.get_stored_query(
        datasette, actor, database, requirement.name
    )
    is_recorded_reader = _is_recorded_reader(datasette, actor, requirement)
    if not query:
        return is_recorded_reader
    if requirement.is_redefined(query.sql) and not is_recorded_reader:
        return False
    try:
        await access.require_stored_query(datasette, actor, database, requirement.name, query)
    except AcpError:
        return False
    return True


def _is_recorded_reader(datasette: Any, actor: Actor, requirement: PermissionRequirement) -> bool:
    """A save from the shell records no reader, which leaves only root."""
    return (
        requirement.public is True
        or compat.is_root(datasette, actor)
        or is_reader(requirement.salt, requirement.readers, actor)
    )


async def _is_maintainer(datasette: Any, actor: Actor, db: Any, origin: Origin) -> bool:
    """Root, or an actor who can refresh the scores and could also read them with SQL."""
    return compat.is_root(datasette, actor) or (
        await access.can_save(datasette, actor, db, origin)
        and await compat.can_execute_sql(datasette, actor, db.name)
    )
