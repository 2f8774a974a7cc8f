"""Datasette's descriptions of filters, as messages that can be translated."""

import re
from typing import Any

from ..messages import Message, _

# The English is Datasette's. The other operators are symbols or SQL keywords.
OPERATOR_MESSAGES = {
    "contains": _('{column} contains "{value}"'),
    "notcontains": _('{column} does not contain "{value}"'),
    "arraycontains": _('{column} contains "{value}"'),
    "arraynotcontains": _('{column} does not contain "{value}"'),
    "startswith": _('{column} starts with "{value}"'),
    "endswith": _('{column} ends with "{value}"'),
    "like": _('{column} like "{value}"'),
    "notlike": _('{column} not like "{value}"'),
    "in": _("{column} in {value}"),
    "notin": _("{column} not in {value}"),
    "date": _('"{column}" is on date {value}'),
    "isnull": _("{column} is null"),
    "notnull": _("{column} is not null"),
    "isblank": _("{column} is blank"),
    "notblank": _("{column} is not blank"),
}
SEARCH = re.compile(r'search (?:column "(?P<column>.*?)" )?matches "(?P<value>.*)"', re.DOTALL)


def describe_column_filters(filters: Any) -> list[Message | str]:
    """One description for each selection of a datasette.filters.Filters."""
    descriptions: list[Message | str] = []
    for column, operator, value in filters.selections():
        english = filters._filters_by_key[operator].human_clause(column, value)
        if message := OPERATOR_MESSAGES.get(operator):
            # Datasette formats the list of an "in" filter as JSON.
            shown_values = (
                english[len(column) :].partition(" in ")[2]
                if operator in ("in", "notin")
                else value
            )
            descriptions.append(Message(message.text, {"column": column, "value": shown_values}))
        else:
            descriptions.append(english)
    return descriptions


def describe_hook_filter(english: str) -> Message | str:
    if not (match := SEARCH.fullmatch(english)):
        return english
    if match["column"] is None:
        return _('search matches "{value}"', value=match["value"])
    return _('search column "{column}" matches "{value}"', **match.groupdict())
