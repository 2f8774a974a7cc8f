"""The levels of an active categorical column, and which cells belong to each."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from ..parsing.numbers import PADDING
from ..scan.column_store import Level

MISSING_KEY = ""
POOL_VALUE = "(other)"


@dataclass(frozen=True)
class ActiveLevel:
    """Every field is a JSON value, since a saved analysis records them."""

    value: Any  # None for the missing level
    keys: tuple[str, ...]  # of its cells, from `get_level_key`
    pooled: tuple[Any, ...] = ()  # the values of the levels that it merges
    share: float = 0  # of the fitted rows, once there is a fit


@dataclass(frozen=True)
class LevelPool:
    """Rare levels, merged with each other and, if they are still rare, with a frequent `host`."""

    keys: frozenset[str]
    host: str | None = None


def get_level_key(cell: Any) -> str:
    """Equal for 1, 1.0 and " 1", so that a level does not depend on a column's affinity."""
    if isinstance(cell, str):
        return cell.strip(PADDING)
    if cell is None:
        return MISSING_KEY
    is_whole = isinstance(cell, int) or (isinstance(cell, float) and cell.is_integer())
    return str(int(cell) if is_whole else cell)


def list_active_levels(levels: Sequence[Level], pool: LevelPool | None) -> tuple[ActiveLevel, ...]:
    members: dict[str, list[Level]] = {}
    for level in levels:
        members.setdefault(get_level_key(level.value), []).append(level)
    active = {
        key: ActiveLevel(group[0].value, _list_keys(key, group)) for key, group in members.items()
    }
    if pool is None:
        return tuple(active.values())
    merged = [level for key, level in active.items() if key in pool.keys or key == pool.host]
    value = POOL_VALUE if pool.host is None else active[pool.host].value
    while pool.host is None and value in active:
        value += "*"
    active[value if pool.host is None else pool.host] = ActiveLevel(
        value,
        tuple(key for level in merged for key in level.keys),
        tuple(level.value for level in merged),
    )
    return tuple(level for key, level in active.items() if key not in pool.keys)


def _list_keys(key: str, levels: Collection[Level]) -> tuple[str, ...]:
    """The missing level also has the cells that `_na_value` names."""
    cell_keys = {get_level_key(cell) for level in levels for cell in level.stored}
    return (key, *sorted(cell_keys - {key}))
