"""What protects each saved table, given the current schema. No numpy."""

import re
from collections import defaultdict
from dataclasses import dataclass

from ..sqlite.connection import Connection, fetch_all
from ..sqlite.schema import contains_identifier, list_columns, list_relations
from ..sqlite.syntax import fold_identifier_case, quote_identifier
from .copies import CopiedValues, find_copied_values
from .markers import (
    RECORD,
    MarkedRelation,
    PermissionRequirement,
    Requirements,
    decode_requirements,
    list_marked_relations,
)
from .record import read_records

# Replaces a marker that cannot be decoded. Only root satisfies it.
UNKNOWN = PermissionRequirement("unknown", public=False)
_FROM_CLAUSE = re.compile(r'\bfrom "((?:[^"]|"")*)"')


@dataclass(frozen=True)
class AccessPolicy:
    name: str
    requirements: Requirements
    # Those whose table is dropped or redefined: their recorded readers apply too.
    outdated_requirements: Requirements = ()
    # Other tables that the actor must be able to view, such as the source under a new name.
    successor_tables: tuple[str, ...] = ()
    copies: CopiedValues | None = None
    # Tables that a foreign key refers to, and that no longer have the referenced column.
    broken_references: tuple[str, ...] = ()
    has_search_index: bool = False

    def has_name(self, name: str) -> bool:
        return fold_identifier_case(name) == fold_identifier_case(self.name)

    @property
    def source_tables(self) -> list[str]:
        names = [item.name for item in self.requirements if item.kind == "table"]
        return [*names, *self.successor_tables]


type AccessPolicies = dict[str, AccessPolicy]  # by case-folded table name


def read_access_policies(connection: Connection) -> AccessPolicies:
    if not (marked := list_marked_relations(connection)):
        return {}
    builder = _PolicyBuilder(connection, marked)
    return {fold_identifier_case(item.name): builder.build_policy(item) for item in marked}


def list_with_ancestors(policies: AccessPolicies, table: str) -> list[AccessPolicy]:
    """The policy of `table`, if any, then those of the saved tables that it derives from."""
    visited: AccessPolicies = {}
    pending = [table]
    while pending:
        if (name := fold_identifier_case(pending.pop())) in policies and name not in visited:
            visited[name] = policies[name]
            pending += policies[name].source_tables
    return list(visited.values())


def list_linked_tables(connection: Connection, relation: MarkedRelation) -> list[str]:
    """SQLite rewrites a foreign key, and a view's SQL, when the source is renamed."""
    if relation.kind == "view":
        return [name.replace('""', '"') for name in _FROM_CLAUSE.findall(relation.sql)[:1]]
    return [table for table, _column in _list_references(connection, relation.name)]


def _list_references(connection: Connection, table: str) -> list[tuple[str, str | None]]:
    return fetch_all(connection, 'select "table", "to" from pragma_foreign_key_list(?)', [table])


class _PolicyBuilder:
    """Table names are case-folded throughout."""

    def __init__(self, connection: Connection, marked: list[MarkedRelation]) -> None:
        self._connection = connection
        self._relations = list_relations(connection)
        self._virtual_table_sql = " ".join(
            item.sql for item in self._relations.values() if item.sql.startswith("CREATE VIRTUAL")
        )
        self._records = read_records(connection)
        self._marked_names = {fold_identifier_case(item.name) for item in marked}
        self._columns: dict[str, set[str]] = {}
        # By record table, then by analysis id.
        self._recorded_requirements = {
            fold_identifier_case(item.name): self._read_recorded_requirements(item.name)
            for item in marked
            if item.marker.role == RECORD
        }
        # By analysis id, so that loadings share the links of their scores.
        self._linked_tables: dict[str, set[str]] = defaultdict(set)
        for item in marked:
            names = map(fold_identifier_case, list_linked_tables(connection, item))
            self._linked_tables[item.marker.id].update(names)

    def build_policy(self, relation: MarkedRelation) -> AccessPolicy:
        own_name = fold_identifier_case(relation.name)
        requirements = self._get_requirements(relation)
        outdated, successors = [], set()
        for requirement in requirements:
            if requirement.kind != "table":
                continue
            name = fold_identifier_case(requirement.name)
            exists = name in self._relations and name != own_name
            if not exists or self._compute_column_overlap(requirement, name) <= 0.5:
                outdated.append(requirement)
                successors |= self._find_tables_by_columns(requirement)
            elif requirement.is_redefined(self._relations[name].sql):
                outdated.append(requirement)
        if relation.marker.role == RECORD:
            # It describes every saved table, so it is no more visible than any of them.
            successors |= self._marked_names - self._recorded_requirements.keys()
        elif requirements[0].kind == "table":
            successors |= self._linked_tables[relation.marker.id]
        successors = (successors & self._relations.keys()) - {own_name}
        return AccessPolicy(
            relation.name,
            requirements,
            tuple(outdated),
            tuple(sorted(self._relations[name].name for name in successors)),
            find_copied_values(self._connection, relation, self._records.get(relation.marker.id)),
            self._list_broken_references(relation),
            contains_identifier(self._virtual_table_sql, relation.name),
        )

    def _get_requirements(self, relation: MarkedRelation) -> Requirements:
        marker, recorded = relation.marker, self._recorded_requirements
        if marker.role == RECORD:
            by_id = recorded[fold_identifier_case(relation.name)]
            return tuple(item for requirements in by_id.values() for item in requirements)
        fallbacks = (by_id[marker.id] for by_id in recorded.values() if marker.id in by_id)
        return marker.requirements or next(fallbacks, (UNKNOWN,))

    def _read_recorded_requirements(self, table: str) -> dict[str, Requirements]:
        if not {"id", "needs"} <= self._get_columns(table):
            return {"": (UNKNOWN,)}
        rows = fetch_all(self._connection, f"select id, needs from main.{quote_identifier(table)}")
        return {id: decode_requirements(encoded) or (UNKNOWN,) for id, encoded in rows}

    def _find_tables_by_columns(self, requirement: PermissionRequirement) -> set[str]:
        candidates = self._relations.keys() - self._marked_names
        return {name for name in candidates if self._compute_column_overlap(requirement, name) == 1}

    def _compute_column_overlap(self, requirement: PermissionRequirement, table: str) -> float:
        """The fraction of the recorded columns that `table` has."""
        columns = self._get_columns(table)
        count = sum(fold_identifier_case(column) in columns for column in requirement.columns)
        return count / max(len(requirement.columns), 1)

    def _list_broken_references(self, relation: MarkedRelation) -> tuple[str, ...]:
        return tuple(
            table
            for table, column in _list_references(self._connection, relation.name)
            if column is not None and fold_identifier_case(column) not in self._get_columns(table)
        )

    def _get_columns(self, table: str) -> set[str]:
        if table not in self._columns:
            columns = list_columns(self._connection, table)
            self._columns[table] = set(map(fold_identifier_case, columns))
        return self._columns[table]
