"""Finding, writing, replacing and deleting saved analyses. Each write is one transaction."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from ..errors import AcpError
from ..messages import _
from ..sqlite.connection import Connection, fetch_all
from ..sqlite.errors import translate_errors
from ..sqlite.schema import is_name_taken, list_columns
from ..sqlite.syntax import fold_identifier_case, quote_identifier
from .checksums import compute_table_checksum
from .dependents import preserve_dependents
from .lineage import add_ancestor_requirements
from .markers import LOADINGS, SCORES, MarkedRelation, Marker, list_marked_relations
from .policies import list_linked_tables
from .record import Origin, Pairs, Record, delete_orphan_records, insert_record, read_records
from .save_options import SaveOptions
lazy from .plan import SavePlan

# Options whose columns affect no score, and so may be dropped without preventing a refresh.
DISPLAY_COLUMN_OPTIONS = ("_exclude", "_group", "_row_label", "_sup_column")
# Options that can differ between a record and the URL that repeats it.
VARIABLE_OPTIONS = (*DISPLAY_COLUMN_OPTIONS, "_sup_row", "_extra")
MAX_NAMED_COLUMNS = 5

type Parts = dict[str, MarkedRelation]  # by role: the scores and the loadings, if they exist


@dataclass(frozen=True)
class SavedAnalysis:
    record: Record
    origin: Origin  # under its current name, if SQLite followed a rename
    parts: Parts
    role: str  # of the part that was looked up

    @property
    def kind(self) -> str:
        """The `as` field of its save."""
        return self.record.details.get("as") or self.parts[SCORES].kind

    @property
    def deleted_parts(self) -> Parts:
        """Deleting scores also deletes their loadings, but not the reverse."""
        return self.parts if self.role == SCORES else {LOADINGS: self.parts[LOADINGS]}


@dataclass(frozen=True)
class SaveResult:
    name: str
    row_count: int = 0
    dropped: Sequence[MarkedRelation] = ()
    created: Sequence[tuple[MarkedRelation, int]] = ()  # each with its row count


def find_saved(connection: Connection, name: str) -> SavedAnalysis | None:
    """The analysis that the table or view `name` is part of, even after a rename."""
    marked = [
        item for item in list_marked_relations(connection) if item.marker.role in (SCORES, LOADINGS)
    ]
    by_name = {fold_identifier_case(item.name): item for item in marked}
    relation = by_name.get(fold_identifier_case(name))
    if relation is None or not (record := read_records(connection).get(relation.marker.id)):
        return None
    siblings = [item for item in marked if item.marker.id == record.id]
    parts = {item.marker.role: item for item in siblings}
    if len(parts) < len(siblings):  # a table was copied with its marker, so roles are ambiguous
        parts = {relation.marker.role: relation}
    origin = record.origin
    if origin.kind == "table" and SCORES in parts and not is_name_taken(connection, origin.name):
        new_name = next(iter(list_linked_tables(connection, parts[SCORES])), origin.name)
        origin = replace(origin, name=new_name)
    if origin.kind == "table" and (columns := list_columns(connection, origin.name)):
        # A reshaped table's variables are not columns of its source.
        options = [
            (key, value)
            for key, value in record.options
            if record.is_reshaped or key not in DISPLAY_COLUMN_OPTIONS or value in ("", *columns)
        ]
        record = replace(record, options=options)
    return SavedAnalysis(record, origin, parts, relation.marker.role)


def find_repeated_analysis(
    connection: Connection, origin: Origin, options: Pairs
) -> SavedAnalysis | None:
    """The saved analysis that `origin` and `options` describe, if any."""

    def get_signature(origin: Origin, options: Pairs) -> tuple[str, str, set[tuple[str, str]]]:
        pairs = (*origin.filters, *options)
        return origin.kind, origin.name, {pair for pair in pairs if pair[0] not in VARIABLE_OPTIONS}

    signature = get_signature(origin, options)
    ids = {
        record.id
        for record in read_records(connection).values()
        if get_signature(record.origin, record.options) == signature
    }
    marked = list_marked_relations(connection) if ids else []
    names = [item.name for item in marked if item.marker.id in ids and item.marker.role == SCORES]
    return find_saved(connection, names[0]) if names else None


def require_saved(connection: Connection, name: str) -> SavedAnalysis:
    if saved := find_saved(connection, name):
        return saved
    raise make_not_saved_error(name)


def check_target(connection: Connection, origin: Origin, target: SaveOptions) -> Parts:
    """Return what a save would replace. Call it before a long analysis too, to fail early."""
    replaced: Parts = {}
    if is_name_taken(connection, target.name):
        saved = find_saved(connection, target.name)
        if saved is None or saved.role != SCORES:
            raise make_name_taken_error(target.name)
        if (saved.origin.kind, saved.origin.name) != (origin.kind, origin.name):
            raise make_name_taken_error(target.name)
        if not target.replace:
            message = _(
                "Scores called {name:q} are already saved. Replace them, or choose another name.",
                name=target.name,
            )
            raise AcpError("name_taken", message, 409)
        for name, columns in list_changed_columns(connection, saved.record, saved.parts).items():
            message = _(
                "The columns of {name:q} have changed since it was saved ({columns:q}), and "
                "rewriting it would undo that. Revert the change, or delete it and save again.",
                name=name,
                columns=columns[:MAX_NAMED_COLUMNS],
            )
            raise AcpError("columns_changed", message, 409)
        replaced = saved.parts
    adds_loadings = target.loadings and LOADINGS not in replaced
    if adds_loadings and is_name_taken(connection, target.loadings_name):
        raise make_name_taken_error(target.loadings_name)
    return replaced


def write_plan(connection: Connection, plan: SavePlan) -> SaveResult:
    """Write the scores, the loadings and the record, or nothing at all."""
    target, record_id = plan.target, secrets.token_hex(6)
    with _open_transaction(connection):
        replaced = check_target(connection, plan.origin, target)
        requirements = add_ancestor_requirements(connection, plan.requirements)
        # Existing loadings are always rewritten, so that they never describe other scores.
        names = dict(zip((SCORES, LOADINGS), target.names, strict=False))
        names.update({role: item.name for role, item in replaced.items()})
        with preserve_dependents(connection, [item.name for item in replaced.values()]):
            _drop_parts(connection, replaced)
            for role, name in names.items():
                contents = plan.scores if role == SCORES else plan.loadings
                contents.create_relation(connection, name, Marker(role, record_id, requirements))
        created = [
            item for item in list_marked_relations(connection) if item.marker.id == record_id
        ]
        columns = {role: _query_columns(connection, name) for role, name in names.items()}
        checksums = {
            item.marker.role: compute_table_checksum(
                connection, item.name, columns[item.marker.role]
            )
            for item in created
            if item.kind == "table"
        }
        record = Record(
            id=record_id,
            name=names[SCORES],
            saved_at=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            source_kind=plan.origin.kind,
            source=plan.origin.name,
            filters=plan.origin.filters,
            options=plan.options,
            percent=plan.percent,
            columns=columns,
            details={**plan.details, "checksums": checksums},
        )
        insert_record(connection, record, plan.row_count, requirements, plan.model)
        delete_orphan_records(connection)
    row_counts = {SCORES: plan.row_count, LOADINGS: len(plan.model["variables"])}
    counted = [(item, row_counts[item.marker.role]) for item in created]
    return SaveResult(record.name, plan.row_count, list(replaced.values()), counted)


def delete_saved(connection: Connection, name: str, confirm: bool = False) -> SaveResult:
    """Without `confirm`, refuse to delete columns that the user added or renamed."""
    with _open_transaction(connection):
        saved = require_saved(connection, name)
        parts = saved.deleted_parts
        changes = {} if confirm else list_changed_columns(connection, saved.record, parts)
        for table, columns in changes.items():
            message = _(
                "The columns of {name:q} have changed since it was saved ({columns:q}). "
                "Set confirm to delete it anyway.",
                name=table,
                columns=columns[:MAX_NAMED_COLUMNS],
            )
            raise AcpError("columns_changed", message, 409)
        with preserve_dependents(connection, [item.name for item in parts.values()]):
            _drop_parts(connection, parts)
        delete_orphan_records(connection)
    return SaveResult(name, dropped=list(parts.values()))


def list_changed_columns(
    connection: Connection, record: Record, parts: Parts
) -> dict[str, list[str]]:
    """By table: the columns that were added, renamed or dropped since the save."""
    changes = {}
    for role, item in parts.items():
        columns = set(list_columns(connection, item.name))  # empty for a broken view
        if columns and (changed := columns ^ set(record.columns.get(role, ()))):
            changes[item.name] = sorted(changed)
    return changes


def list_edited_tables(connection: Connection, saved: SavedAnalysis) -> list[str]:
    """The parts whose rows differ from what was saved. Format 1 has no checksums."""
    checksums, columns = saved.record.details.get("checksums", {}), saved.record.columns
    return [
        item.name
        for role, item in saved.parts.items()
        if role in checksums
        and checksums[role] != compute_table_checksum(connection, item.name, columns.get(role, ()))
    ]


def make_not_saved_error(name: str) -> AcpError:
    message = _(
        "There is no record of a saved analysis for {name:q}, so it is left alone.", name=name
    )
    return AcpError("not_saved", message, 409)


def make_name_taken_error(name: str) -> AcpError:
    message = _(
        "The name {name:q} is taken by something that is not saved scores of this source. "
        "Choose another name.",
        name=name,
    )
    return AcpError("name_taken", message, 409)


@contextmanager
def _open_transaction(connection: Connection) -> Iterator[None]:
    with translate_errors(connection):
        # With foreign keys enforced, a drop would cascade to tables that refer to the old scores.
        ((was_enforced,),) = fetch_all(connection, "pragma foreign_keys")
        connection.execute("pragma foreign_keys = 0")
        try:
            with connection:
                if not connection.in_transaction:
                    connection.execute("begin immediate")
                yield
        finally:
            connection.execute(f"pragma foreign_keys = {was_enforced}")


def _drop_parts(connection: Connection, parts: Parts) -> None:
    for item in parts.values():
        connection.execute(f"drop {item.kind} main.{quote_identifier(item.name)}")


def _query_columns(connection: Connection, name: str) -> list[str]:
    """Unlike list_columns(), this raises for a view whose source has just been dropped."""
    cursor = connection.execute(f"select * from main.{quote_identifier(name)} limit 0")
    return [column[0] for column in cursor.description]
