"""The plugin's settings for the instance, a database or a table."""

from typing import Any

from datasette.utils import StartupError

from ..settings import Settings, find_setting_error
from . import compat

PLUGIN = "datasette-acp"


def get_settings(datasette: Any, database: str | None = None, table: str | None = None) -> Settings:
    merged: dict[str, Any] = {}
    # Datasette's own fallback loses the outer levels, so each is read apart.
    for level in dict.fromkeys([(None, None), (database, None), (database, table)]):
        merged.update(_get_plugin_block(datasette, *level) or {})
    return Settings(**merged)


def validate_configuration(datasette: Any) -> None:
    levels: list[tuple[str | None, str | None]] = [(None, None)]
    for name, block in compat.get_configured_databases(datasette).items():
        levels += [(name, table) for table in [None, *((block or {}).get("tables") or ())]]
    for database, table in levels:
        block = _get_plugin_block(datasette, database, table)
        if block is not None and (error := find_setting_error(block, database is None)):
            location = "/".join(str(name) for name in (database, table) if name) or "the instance"
            raise StartupError(f"{PLUGIN}, in the configuration of {location}: {error}")


def _get_plugin_block(datasette: Any, database: str | None, table: str | None) -> Any:
    return datasette.plugin_config(PLUGIN, database=database, table=table, fallback=False)
