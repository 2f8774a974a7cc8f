"""SQLite and operating system errors, translated to AcpError."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import AcpError
from ..messages import _
from .connection import Connection


def make_no_table_error() -> AcpError:
    return AcpError("not_found", _("There is no such table or view."), 404)


def translate_error(error: Exception) -> AcpError:
    """The AcpError for an exception from SQLite or the operating system."""
    text = str(error)
    if text.startswith(("database is locked", "database table is locked", "database schema is l")):
        return AcpError(
            "locked", _("Another program has locked the database. Try again in a moment."), 503
        )
    if isinstance(error, OSError) or text.startswith(("database or disk is full", "disk I/O")):
        return AcpError(
            "no_space",
            _(
                "The database or the temporary folder is full or cannot be written ({detail}). "
                "Nothing was changed. Free some space, or filter the rows.",
                detail=getattr(error, "strerror", None) or text,
            ),
            503,
        )
    if text.startswith("attempt to write a readonly database"):
        return AcpError(
            "read_only", _("The database file is read-only. Download the scores instead."), 403
        )
    if text.startswith("no such column") and "\ufffd" in text:
        return AcpError(
            "bad_import",
            _(
                "The name of column {column:q} is not valid UTF-8: its file has another encoding. "
                "Convert the file, for example with iconv -f windows-1252 -t utf-8, and import "
                "it again the same way.",
                column=text.partition(".")[2][-80:],
            ),
        )
    return AcpError("sql_error", _("SQLite refused: {detail}.", detail=text.rstrip(".")))


@contextmanager
def translate_errors(connection: Connection) -> Iterator[None]:
    try:
        yield
    except (connection.Error, connection.Warning, OSError, OverflowError, UnicodeError) as error:
        raise translate_error(error) from error
