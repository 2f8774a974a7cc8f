"""A table page's filters as SQL, built by Datasette's own filter classes and hooks."""

import re
from dataclasses import dataclass, field
from typing import Any

from datasette import Forbidden
from datasette.utils import await_me_maybe, escape_fts
from datasette.utils.asgi import BadRequest
lazy import datasette.filters as core_filters
lazy from datasette.plugins import pm
lazy from datasette.views.base import DatasetteError

from ..errors import AcpError
from ..messages import Message, _
from ..sources.source import ROWID_NAMES, make_unknown_column_error
from ..sqlite.syntax import fold_identifier_case, replace_parameters, wrap_in_parentheses
from . import compat
from .arguments import (
    MAX_FILTER_COUNT,
    RELATIONSHIP_PREFIXES,
    Pairs,
    check_argument_count,
    get_query_pairs,
    is_column_filter,
    is_filter,
)
from .filter_descriptions import describe_column_filters, describe_hook_filter
from .permissions.access import make_forbidden_error

ESCAPED_SEARCH = re.compile(r"escape_fts\(:(\w+)\)")


@dataclass
class Conditions:
    clauses: list[str] = field(default_factory=list)
    params: dict[str, Any] = field(default_factory=dict)
    descriptions: list[Message | str] = field(default_factory=list)
    has_only_column_filters: bool = True
    has_plugin_filters: bool = False

    @property
    def where(self) -> str:
        return " and ".join(self.clauses)

    def add_clauses(self, clauses: list[str], params: dict[str, Any]) -> None:
        # A column filter and _through would otherwise both bind :p0.
        renamed = {n: f"{n}_{len(self.params)}" if n in self.params else n for n in params}
        self.params.update({renamed[name]: value for name, value in params.items()})
        placeholders = {old: f":{new}" for old, new in renamed.items()}
        self.clauses += [replace_parameters(clause, placeholders) for clause in clauses]
        self.has_only_column_filters = False


async def build_page_conditions(
    datasette: Any, request: Any, database: str, table: str, columns: list[str]
) -> Conditions:
    pairs = [pair for pair in get_query_pairs(request) if is_filter(pair[0])]
    check_argument_count(len(pairs), MAX_FILTER_COUNT)
    conditions = await _build_column_conditions(datasette, database, table, pairs, columns)
    for arguments in await _call_filter_hooks(datasette, request, database, table, core=True):
        conditions.add_clauses(*_escape_searches(arguments.where_clauses, dict(arguments.params)))
        conditions.descriptions += [
            describe_hook_filter(str(text))
            for text in arguments.human_descriptions or arguments.where_clauses
        ]
    for arguments in await _call_filter_hooks(datasette, request, database, table, core=False):
        # Parenthesised, so that an "or" in _where cannot bypass a plugin's restriction.
        conditions.clauses = [wrap_in_parentheses(conditions.where)] if conditions.clauses else []
        clauses = [wrap_in_parentheses(clause) for clause in arguments.where_clauses]
        conditions.add_clauses(clauses, arguments.params)
        conditions.descriptions += arguments.human_descriptions
        conditions.has_plugin_filters = True
    _reject_ignored_filters(pairs, conditions)
    return conditions


async def _build_column_conditions(
    datasette: Any, database: str, table: str, pairs: Pairs, columns: list[str]
) -> Conditions:
    column_pairs = sorted(pair for pair in pairs if is_column_filter(pair[0]))
    filters = compat.build_column_filters(datasette, database, table, column_pairs)
    operators = {operator for operator, *_rest in filters.lookups()}
    known_columns = {*map(fold_identifier_case, columns), *ROWID_NAMES}
    # Datasette would silently match no row, or every row.
    for column, operator, _value in filters.selections():
        if operator not in operators:
            raise _make_filter_error(f"{column}__{operator}")
        if fold_identifier_case(column) not in known_columns:
            raise make_unknown_column_error(column, columns)
    try:
        clauses, params = await compat.build_where_clauses(datasette, database, table, filters)
        descriptions = describe_column_filters(filters)
    except (BadRequest, ValueError, TypeError, AttributeError, RecursionError) as error:
        raise _make_filter_error(str(error)) from error
    return Conditions(clauses, params, descriptions)


async def _call_filter_hooks(
    datasette: Any, request: Any, database: str, table: str, core: bool
) -> list[Any]:
    """The FilterArguments of Datasette's own hooks, or else of other plugins' hooks."""
    skipped = [plugin for plugin in pm.get_plugins() if (plugin is core_filters) != core]
    hook = pm.subset_hook_caller("filters_from_request", skipped)
    try:
        translated = compat.translate_through_filter(request)
        responses = hook(request=translated, database=database, table=table, datasette=datasette)
        resolved = [await await_me_maybe(response) for response in responses]
    except Forbidden as error:
        raise make_forbidden_error() from error
    except DatasetteError as error:
        raise (
            make_forbidden_error() if error.status == 403 else _make_filter_error(error.message)
        ) from error
    except (BadRequest, ValueError, LookupError, TypeError, AttributeError) as error:
        prefix = "_through: " if "_through" in request.args else ""
        raise _make_filter_error(f"{prefix}{error}") from error
    return [arguments for arguments in resolved if arguments and arguments.where_clauses]


def _reject_ignored_filters(pairs: Pairs, conditions: Conditions) -> None:
    """Datasette skips a filter that it cannot apply, and a refresh would then cover every row."""
    has_search = conditions.has_plugin_filters or any(
        name.startswith("search") for name in conditions.params
    )
    for key, value in pairs:
        is_search = key.startswith("_search") and key != "_searchmode"
        if value and (
            (is_search and not has_search)  # the table has no full-text index
            or (key.startswith(RELATIONSHIP_PREFIXES) and not compat.HAS_RELATIONSHIP_FILTERS)
            or (key.startswith("_filter_") and not is_column_filter(key))
        ):
            raise _make_filter_error(key)


def _escape_searches(
    clauses: list[str], params: dict[str, Any]
) -> tuple[list[str], dict[str, Any]]:
    """escape_fts() exists only inside Datasette, and a saved view must run anywhere."""

    def bind_escaped(call: re.Match[str]) -> str:
        if call[1] not in params:
            return call[0]
        params[call[1]] = escape_fts(params[call[1]])
        return f":{call[1]}"

    return [ESCAPED_SEARCH.sub(bind_escaped, clause) for clause in clauses], params


def _make_filter_error(detail: str) -> AcpError:
    return AcpError(
        "bad_filter",
        _(
            "A filter cannot be used ({detail}). Set it on the table's page, then click PCA.",
            detail=detail[:200],
        ),
    )
