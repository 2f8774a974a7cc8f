"""The base URL of an analysis, and the URLs derived from it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from ..analysis.result import Analysis
from ..errors import Remedy
from ..figures import Links
from ..scan.column_store import Level
from ..sources.keys import decode_key

Pairs = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class UrlBuilder:
    base: str
    pairs: Pairs  # the filters and options, as the visitor gave them
    source_page: str
    filters: Pairs
    # The columns that the source's own page can filter on: none for a query.
    filter_columns: frozenset[str]
    sql_page: str | None  # where this visitor may run SQL
    hide_sql: bool

    @cached_property
    def query(self) -> str:
        return urlencode(self.pairs)

    @cached_property
    def _row_query(self) -> str:
        """A row may be outside the viewport, so its page starts from the whole map."""
        return urlencode(self.get_pairs_except("viewport"))

    def build_url(self, path: str = "", **changes: Any) -> str:
        """A link within the analysis. Each change replaces an option; None removes it."""
        pairs = self.get_pairs_except(*changes)
        for name, value in changes.items():
            values = value if isinstance(value, list | tuple) else [value]
            pairs += [(f"_{name}", item) for item in values if item is not None]
        return _join_url(self.base + path, urlencode(pairs) if changes else self.query)

    def apply_remedy(self, remedy: Remedy) -> str | None:
        """The overview with this remedy applied; None if it needs a filter that is unavailable."""
        if not remedy.filters.keys() <= self.filter_columns:
            return None
        added_pairs = [
            (f"_{name}", value) for name, values in remedy.append.items() for value in values
        ]
        added_pairs += [(f"{column}__exact", value) for column, value in remedy.filters.items()]
        return replace(self, pairs=(*self.pairs, *added_pairs)).build_url(**remedy.replace)

    def add_extra(self, extra: str, path: str = "") -> str:
        return _join_url(self.base + path, urlencode([*self.pairs, ("_extra", extra)]))

    def get_pairs_except(self, *names: str) -> list[tuple[str, str]]:
        excluded = {f"_{name}" for name in names}
        return [pair for pair in self.pairs if pair[0] not in excluded]

    @property
    def reset_pairs(self) -> Pairs:
        """The pairs that a reset of the options preserves: the filters and the language."""
        return (*self.filters, *(pair for pair in self.pairs if pair[0] == "_lang"))

    @property
    def reset_url(self) -> str:
        return _join_url(self.base, urlencode(self.reset_pairs))

    def get_row_url(self, key: str) -> str:
        return _join_url(f"{self.base}/row/{key}", self._row_query)

    def get_sup_row_url(self, analysis: Analysis, key: str, path: str = "") -> str:
        return self.build_url(path, sup_row=[*analysis.options.sup_row, key])

    def get_source_url(self, *extra_pairs: tuple[str, str]) -> str:
        return _join_url(self.source_page, urlencode([*self.filters, *extra_pairs]))

    def get_filtered_url(self, column: str, cells: Sequence[Any]) -> str | None:
        """The source's page, filtered to these stored values."""
        pair = self._build_filter(column, cells)
        return pair and self.get_source_url(pair)

    def get_key_url(self, columns: Sequence[str], key: str) -> str | None:
        """The source's page, filtered to the rows that a pivot merged under this key."""
        pairs = list(map(self._build_filter, columns, decode_key(key, len(columns)), strict=True))
        return self.get_source_url(*filter(None, pairs)) if all(pairs) else None

    def _build_filter(self, column: str, cells: Sequence[Any]) -> tuple[str, str] | None:
        if column not in self.filter_columns or any(isinstance(cell, bytes) for cell in cells):
            return None
        if set(cells) <= {None, ""} and cells:
            return f"{column}__isblank", "1"
        if len(cells) == 1 and isinstance(cells[0], str):
            return f"{column}__exact", cells[0]
        # JSON keeps each value's type, which an untyped column needs.
        return f"{column}__in", json.dumps(list(cells), separators=(",", ":"))

    def get_level_url(self, column: str, level: Level) -> str | None:
        return self.get_filtered_url(column, level.stored) if level.stored else None

    @property
    def figure_links(self) -> Links:
        return Links(self.get_row_url, self.get_level_url)

    def get_query_url(self, sql: str, max_length: int = 30_000) -> str | None:
        """The SQL on Datasette's query page, if a URL can hold it."""
        link = self.sql_page and _join_url(self.sql_page, urlencode({"sql": sql}))
        return link if link and len(link) <= max_length else None


def _join_url(path: str, query: str) -> str:
    return f"{path}?{query}" if query else path
