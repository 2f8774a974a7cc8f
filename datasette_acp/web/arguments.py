"""Classifying a request's query string into filters, options and display arguments."""

import difflib
from typing import Any
from urllib.parse import parse_qsl

from ..errors import AcpError
from ..messages import LANGUAGES, Translator, _, get_translator
from ..options import SPECS

type Pairs = list[tuple[str, str]]

OPTION_KEYS = [f"_{name}" for name in SPECS]
# These apply to one response, and links never repeat them.
TRANSIENT_KEYS = (
    "_selection",
    "_draw",
    "_answer",
    "_answer_score",
    "_answer_column",
    "_size",
    "_next",
    "_box",
    "_job",
)
# Arguments of Datasette's pages that change how rows are shown, never which rows match.
DISPLAY_KEYS = {
    *("_col", "_nocol", "_label", "_labels", "_sort", "_sort_desc", "_sort_by_desc", "_hide_sql"),
    *("_facet", "_facet_array", "_facet_date", "_facet_m2m", "_facet_size", "_nofacet"),
    *("_count", "_nocount", "_nosuggest", "_m2m_size", "_m2m_truncate"),
    *("_extra", "_json", "_shape", "_timelimit", "_trace", "_ttl"),
}
# Filters on related tables. Datasette 1.0 has them, and 0.65 ignores them.
RELATIONSHIP_PREFIXES = ("_m2m.", "_ref.")
# Datasette's own limit on a table page's arguments.
MAX_FILTER_COUNT = 50
# One _column for each of SQLite's 2,000 columns, and the other options.
MAX_ARGUMENT_COUNT = 2200


def get_query_pairs(request: Any) -> Pairs:
    return parse_qsl(request.query_string, keep_blank_values=True)


def is_column_filter(key: str) -> bool:
    return not key.startswith("_") or ("__" in key and not key.startswith(RELATIONSHIP_PREFIXES))


def is_core_filter(key: str) -> bool:
    """Whether Datasette itself, in either version, selects rows by this argument."""
    return (
        is_column_filter(key)
        or key in ("_where", "_through", "_fts_table", "_fts_pk")
        or key.startswith(("_search", "_filter_", *RELATIONSHIP_PREFIXES))
    )


def is_filter(key: str) -> bool:
    """An unknown argument counts, since a plugin or a later Datasette may select rows by it."""
    return key not in OPTION_KEYS and key not in TRANSIENT_KEYS and key not in DISPLAY_KEYS


def check_argument_count(count: int, limit: int) -> None:
    if count > limit:
        message = _(
            "The URL has {count} arguments, and the limit is {limit}.", count=count, limit=limit
        )
        raise AcpError("too_many_arguments", message)


def extract_options(pairs: Pairs) -> dict[str, list[str]]:
    values_by_key: dict[str, list[str]] = {}
    for key, value in pairs:
        if key in OPTION_KEYS:
            values_by_key.setdefault(key, []).append(value)
    return values_by_key


def reject_misspelt_options(pairs: Pairs) -> None:
    """Other underscored keys may be another plugin's, so only close matches are rejected."""
    for key in dict(pairs):
        is_unknown = is_filter(key) and not is_core_filter(key)
        if is_unknown and (matches := difflib.get_close_matches(key, OPTION_KEYS, 1, 0.75)):
            message = _(
                "There is no option called {name:q}. Did you mean {close}?",
                name=key,
                close=matches[0],
            )
            raise AcpError("bad_option", message)


def choose_translator(request: Any, default: str | None = None) -> Translator:
    """_lang, else the configured default, else the first supported Accept-Language tag."""
    accepted = request.headers.get("accept-language", "").lower().split(",")
    requested = [request.args.get("_lang"), default, *(tag.strip()[:2] for tag in accepted)]
    return get_translator(next((code for code in requested if code in LANGUAGES), LANGUAGES[0]))
