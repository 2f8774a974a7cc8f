"""The one error that front ends show to people, and the remedies that it offers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .messages import Message


@dataclass(frozen=True)
class Remedy:
    """A change of options that resolves an error or a warning. A page renders it as a link.

    Options are named without their underscore. `label` uses the form's words, not URL syntax.
    """

    label: Message
    replace: Mapping[str, Any] = field(default_factory=dict)  # None resets the option
    append: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # to repeatable options
    filters: Mapping[str, str] = field(default_factory=dict)  # column → its one value


class AcpError(Exception):
    """An error with a stable code, a message naming the cause, an HTTP status and remedies."""

    def __init__(
        self, code: str, message: Message, status: int = 400, remedies: Sequence[Remedy] = ()
    ) -> None:
        super().__init__(code, message, status)
        self.code = code
        self.message = message
        self.status = status
        self.remedies = tuple(remedies)
        # What the error page needs to offer a column picker: (column, why it was left out).
        self.excluded_columns: list[tuple[str, Message]] = []

    def __str__(self) -> str:
        return str(self.message)
