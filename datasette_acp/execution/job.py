"""A task with everything needed to run it, as a picklable value."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from ..options import Options
from ..settings import Settings
from ..sources.source import Source
from .tasks import Task


class SessionKey(NamedTuple):
    database: int  # identifies it within the server
    version: tuple[int, ...] | None  # None when changes cannot be detected, so nothing is cached
    source: str
    # The `source` of the whole table, if these rows may be taken from its column store.
    unfiltered_source: str | None = None

    @property
    def unfiltered_key(self) -> SessionKey | None:
        if self.unfiltered_source is None:
            return None
        return SessionKey(self.database, self.version, self.unfiltered_source)

    def supersedes(self, other: SessionKey) -> bool:
        return other.database == self.database and self.version not in (None, other.version)


@dataclass(frozen=True)
class JobSpec:
    key: SessionKey
    source: Source
    settings: Settings
    options: Options
    task: Task[Any]


class JobResult(NamedTuple):
    value: Any
    is_repeatable: bool  # the same job would give the same value while the database is unchanged
