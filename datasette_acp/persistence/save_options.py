"""What to save, and under which name."""

from dataclasses import dataclass

from ..errors import AcpError
from ..messages import _
from ..sources.source import Source
from ..sqlite.syntax import fold_identifier_case
from .markers import TAG
from .record import TABLE, Origin

KINDS = ("table", "view", "vector")
MAX_NAME_LENGTH = 200
# A table called json_each or pragma_table_info would hide SQLite's own.
RESERVED_PREFIXES = ("sqlite_", "pragma_", "json_each", "json_tree", TABLE)


@dataclass(frozen=True)
class SaveOptions:
    name: str
    kind: str = "table"
    replace: bool = False
    loadings: bool = False  # also save a table of the variables, as NAME_loadings

    def __post_init__(self) -> None:
        name = self.name
        # A closing bracket in any table's name breaks other tables' pages on Datasette 0.65.
        if not (name.strip() and name.isprintable()) or len(name) > MAX_NAME_LENGTH or "]" in name:
            raise AcpError(
                "bad_name",
                _(
                    "The name must have from 1 to {most} printable characters, and no “]”.",
                    most=MAX_NAME_LENGTH,
                ),
            )
        if fold_identifier_case(name).startswith(RESERVED_PREFIXES) or TAG in name:
            raise AcpError(
                "bad_name", _("The name {name:q} is reserved. Choose another.", name=name)
            )
        if self.kind not in KINDS:
            raise AcpError(
                "bad_option",
                _("“as” must be table, view or vector, not {value:q}.", value=self.kind[:60]),
            )

    @property
    def loadings_name(self) -> str:
        return f"{self.name}_loadings"

    @property
    def names(self) -> list[str]:
        return [self.name, self.loadings_name] if self.loadings else [self.name]


def require_impersonal(source: Source) -> None:
    if source.is_actor_specific:
        raise AcpError(
            "personal_rows",
            _(
                "These rows were chosen for you alone, and a saved table could be read by others. "
                "Download the scores instead."
            ),
            403,
        )


def make_default_name(origin: Origin) -> str:
    stem = "query" if origin.kind == "sql" else origin.name[: MAX_NAME_LENGTH - 4]
    return "".join(c if c.isprintable() and c != "]" else "_" for c in stem) + "_pca"
