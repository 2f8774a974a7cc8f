"""The marker that a saved table or view carries in its own definition.

Permission checks read it, so this module must not import numpy.
"""

import hashlib
import json
import re
import secrets
from dataclasses import asdict, dataclass, replace
from typing import Any

from ..sqlite.connection import Connection, fetch_all
from .readers import AllowBlock, hash_readers

FORMAT = 2
READABLE_FORMATS = (1, 2)
TAG = "datasette-acp:"
SCORES, LOADINGS, RECORD = "scores", "loadings", "record"
_COMMENT = re.compile(rf"/\* {TAG}(?P<role>[a-z]+):(?P<id>[0-9a-f]*) (?P<needs>[^*]*)\*/")


@dataclass(frozen=True)
class PermissionRequirement:
    """Something an actor must be allowed to read, and who could read it at the time of saving."""

    kind: str  # table (or view), query (a stored one) or sql (execute-sql)
    name: str = ""
    columns: tuple[str, ...] = ()  # the first few, to recognise the table after a rename
    digest: str = ""  # of a view's or a stored query's SQL
    public: bool | None = None  # None when saved from outside Datasette
    salt: str = ""
    readers: tuple[str, ...] = ()  # digests of the saver's id and of the allow block

    def is_redefined(self, sql: str) -> bool:
        """A redefined source may show fewer rows, and be open to more actors for that reason."""
        return bool(self.digest) and self.digest != hash_sql(sql)

    def restrict_readers(self, allow: AllowBlock, saver_id: Any) -> PermissionRequirement:
        salt = secrets.token_hex(8)
        return replace(self, public=False, salt=salt, readers=hash_readers(salt, allow, saver_id))


type Requirements = tuple[PermissionRequirement, ...]


def hash_sql(sql: str) -> str:
    return hashlib.sha256(sql.encode(errors="replace")).hexdigest()[:12]


@dataclass(frozen=True)
class Marker:
    role: str
    id: str = ""
    requirements: Requirements | None = None  # None when corrupt, or in an unknown format

    def to_comment(self, with_requirements: bool = True) -> str:
        requirements = self.requirements if with_requirements else None
        document = f"{encode_requirements(requirements)} " if requirements else ""
        return f"/* {TAG}{self.role}:{self.id} {document}*/"

    def to_default_expression(self, with_requirements: bool = True) -> str:
        """Tools that rebuild a table drop its comments, but keep the text of a column's default."""
        return f"(null {self.to_comment(with_requirements)})"


def encode_requirements(requirements: Requirements) -> str:
    documents = [
        {key: value for key, value in asdict(requirement).items() if value not in (None, "", ())}
        for requirement in requirements
    ]
    text = json.dumps({"format": FORMAT, "needs": documents}, separators=(",", ":"))
    # Escape what could end the comment, or the string literal that a rebuild may turn it into.
    return text.replace("*", r"\u002a").replace("'", r"\u0027")


def decode_requirements(text: str) -> Requirements | None:
    try:
        document = json.loads(text)
        if document["format"] not in READABLE_FORMATS:
            return None
        return tuple(map(_decode_requirement, document["needs"])) or None
    except ValueError, TypeError, KeyError, AttributeError:
        return None


def _decode_requirement(fields: dict[str, Any]) -> PermissionRequirement:
    # Format 1 has these two in plain text.
    allow, saver_id = fields.pop("allow", None), fields.pop("saver", None)
    columns, readers = tuple(fields.pop("columns", ())), tuple(fields.pop("readers", ()))
    requirement = PermissionRequirement(**fields, columns=columns, readers=readers)
    if not all(isinstance(text, str) for text in (requirement.kind, requirement.name, *columns)):
        raise TypeError("kind, name and columns must be strings")
    if allow is None and saver_id is None:
        return requirement
    return requirement.restrict_readers(allow, saver_id)


@dataclass(frozen=True)
class MarkedRelation:
    name: str
    kind: str  # table or view
    sql: str
    marker: Marker


def list_marked_relations(connection: Connection) -> list[MarkedRelation]:
    candidates = fetch_all(
        connection,
        "select name, type, sql from main.sqlite_master "
        "where (type = 'view' or type = 'table' and rootpage) and instr(sql, ?)",
        [TAG],
    )
    relations = []
    for name, kind, sql in candidates:
        texts = [sql] if kind == "view" else _read_column_defaults(connection, name).values()
        if comments := [comment for text in texts if (comment := _COMMENT.search(text))]:
            complete_comment = next(
                (comment for comment in comments if comment["needs"]), comments[0]
            )
            requirements = decode_requirements(complete_comment["needs"])
            marker = Marker(complete_comment["role"], complete_comment["id"], requirements)
            relations.append(MarkedRelation(name, kind, sql, marker))
    return relations


def list_unmarked_columns(connection: Connection, table: str) -> list[str]:
    """Every score column is marked, so these came from the source or were added later."""
    defaults = _read_column_defaults(connection, table)
    return [column for column, default in defaults.items() if TAG not in default]


def _read_column_defaults(connection: Connection, table: str) -> dict[str, str]:
    sql = "select name, ifnull(dflt_value, '') from pragma_table_info(?, 'main')"
    return dict(fetch_all(connection, sql, [table]))
