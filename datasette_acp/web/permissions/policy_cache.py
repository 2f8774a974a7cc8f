"""Each database's access policies and copy verifications, cached until the database changes."""

import asyncio
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from datasette.utils import sqlite3

from ...persistence.copies import CopiedValues, are_copies_in_source
from ...persistence.policies import AccessPolicies, read_access_policies
from ...persistence.record import Origin
from ...sqlite.connection import Connection, fetch_all
from ..connections import get_data_version
from ..state import get_state

# A view's or a query's rows can also change with the clock, which no data version shows.
VERIFICATION_TTL_SECONDS = 60


class _Verification(NamedTuple):
    key: tuple[Any, ...]
    expires_at: float
    is_current: bool


class PolicyCache:
    def __init__(self, _db: Any) -> None:
        self.policies: AccessPolicies | None = None  # as last read
        self._data_version: Any = None
        self._schema_version: int | None = None
        self._verifications: dict[str, _Verification] = {}
        self._verification_lock = asyncio.Lock()  # so that they occupy one SQL thread at most

    async def load_policies(self, datasette: Any, db: Any) -> AccessPolicies | None:
        """None when the database cannot be read."""
        if db.is_memory and not db.memory_name:
            return {}
        data_version = get_data_version(datasette, db)
        if data_version is not None and data_version == self._data_version:
            return self.policies
        cached = self._schema_version, self.policies

        def read_if_changed(connection: Connection) -> tuple[int | None, AccessPolicies | None]:
            # Every save and delete changes the schema; other writes change no policy.
            ((schema_version,),) = fetch_all(connection, "pragma main.schema_version")
            if schema_version == cached[0]:
                return cached
            return schema_version, read_access_policies(connection)

        try:
            schema_version, policies = await db.execute_fn(read_if_changed)
        except sqlite3.Error:
            return None
        if policies is not cached[1]:
            self._verifications.clear()
        self._data_version = data_version
        self._schema_version, self.policies = schema_version, policies
        return policies

    def is_known_stale(self, copies: CopiedValues) -> bool:
        verification = self._verifications.get(copies.table)
        return verification is not None and not verification.is_current

    async def verify_copies(
        self, datasette: Any, db: Any, copies: CopiedValues, sources: Sequence[Origin]
    ) -> bool:
        """Whether one of `sources` has all copied values."""

        def compare_copies(connection: Connection) -> bool:
            return any(are_copies_in_source(connection, copies, source) for source in sources)

        data_version = get_data_version(datasette, db)
        key = (data_version, *sources)

        def get_cached() -> _Verification | None:
            cached = self._verifications.get(copies.table) if data_version else None
            return (
                cached
                if cached and cached.key == key and time.monotonic() < cached.expires_at
                else None
            )

        if verification := get_cached():
            return verification.is_current
        async with self._verification_lock:
            if not (verification := get_cached()):
                is_current = await db.execute_fn(compare_copies)
                expires_at = time.monotonic() + VERIFICATION_TTL_SECONDS
                verification = _Verification(key, expires_at, is_current)
                self._verifications[copies.table] = verification
        return verification.is_current


def get_policy_cache(datasette: Any, db: Any) -> PolicyCache:
    return get_state(datasette).get_database_component(PolicyCache, db)


async def load_policies(datasette: Any, db: Any) -> AccessPolicies | None:
    return await get_policy_cache(datasette, db).load_policies(datasette, db)
