"""Everything that the plugin keeps between requests, in one object for each Datasette instance."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

type Components = dict[Callable[..., Any], Any]


@dataclass
class PluginState:
    """Components are created on first use, and found again by the class that creates them."""

    datasette: Any
    _of_instance: Components = field(default_factory=dict)
    _of_database: WeakKeyDictionary[Any, Components] = field(default_factory=WeakKeyDictionary)

    def get_component[T](self, factory: Callable[[Any], T]) -> T:
        """The instance's one `factory(datasette)`."""
        return _get_or_create(self._of_instance, factory, self.datasette)

    def get_database_component[T](self, factory: Callable[[Any], T], db: Any) -> T:
        """The database's one `factory(db)`, which must not keep a reference to `db`."""
        return _get_or_create(self._of_database.setdefault(db, {}), factory, db)


def get_state(datasette: Any) -> PluginState:
    # The state refers back to the instance, so a module-level weak mapping would never free either.
    if not hasattr(datasette, "_acp_state"):
        datasette._acp_state = PluginState(datasette)
    return datasette._acp_state


def _get_or_create[T](components: Components, factory: Callable[[Any], T], owner: Any) -> T:
    if factory not in components:
        components[factory] = factory(owner)
    return components[factory]
