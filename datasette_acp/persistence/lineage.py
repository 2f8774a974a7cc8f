"""The permissions that a new save depends on: its source's, and its ancestors'. No numpy."""

from ..sqlite.authorizer import get_statement_usage
from ..sqlite.connection import Connection
from ..sqlite.schema import list_columns, list_relations
from ..sqlite.syntax import fold_identifier_case, wrap_in_parentheses
from .markers import PermissionRequirement, Requirements, hash_sql
from .policies import read_access_policies
from .record import Origin
lazy from ..sources.source import Source

SAMPLE_COLUMN_COUNT = 8


def list_requirements(connection: Connection, source: Source, origin: Origin) -> Requirements:
    """The source itself, then any other table that its filters read."""
    relations = list_relations(connection)
    views = {name: relation.sql for name, relation in relations.items() if relation.kind == "view"}

    def list_direct_reads(sql: str) -> set[str]:
        """The tables and views that `sql` reads itself, and not through a view."""
        reads = get_statement_usage(connection, sql, source.params).reads
        return {table for table, reader in reads if reader not in views}

    def make_table_requirement(name: str) -> PermissionRequirement:
        columns = tuple(list_columns(connection, name)[:SAMPLE_COLUMN_COUNT])
        sql = views.get(fold_identifier_case(name))
        return PermissionRequirement("table", name, columns, hash_sql(sql) if sql else "")

    match origin.kind:
        case "table":
            primary = make_table_requirement(origin.name)
        case "query":
            primary = PermissionRequirement("query", origin.name, digest=hash_sql(source.sql or ""))
        case _:
            primary = PermissionRequirement("sql")
    unfiltered = f"select * from {source.relation}"
    mark = wrap_in_parentheses(source.mark or "1")
    filtered = f"{unfiltered} where {source.condition} and {mark} is 1"
    other_reads = (list_direct_reads(filtered) - list_direct_reads(unfiltered)) & relations.keys()
    return (
        primary,
        *(make_table_requirement(relations[name].name) for name in sorted(other_reads)),
    )


def add_ancestor_requirements(connection: Connection, requirements: Requirements) -> Requirements:
    """Scores of scores repeat their parent's requirements, in case the parent is dropped."""
    policies = read_access_policies(connection)
    merged = {(requirement.kind, requirement.name): requirement for requirement in requirements}
    for requirement in requirements:
        if requirement.kind == "table":
            parent = policies.get(fold_identifier_case(requirement.name))
            for inherited in parent.requirements if parent else ():
                merged.setdefault((inherited.kind, inherited.name), inherited)
    return tuple(merged.values())
