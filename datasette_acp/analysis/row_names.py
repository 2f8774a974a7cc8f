"""Naming rows, and finding rows by their name or by any of their text."""

import re
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

from ..errors import AcpError, Remedy
from ..messages import _
from ..parsing.json_objects import format_json_object
from ..parsing.periods import build_period_sql
from ..profiling.naming import RowNaming
from ..sources.dataset import Dataset
from ..sources.keys import encode_key, find_rowid
from ..sources.rows import SourceChanged
from .result import MAX_LABEL, RowName

MAX_NAMED_ROWS = 500
_KEY_SUFFIX = re.compile(r".* #(.+)", re.DOTALL)
_ACCENTS = re.compile(r"[\u0300-\u036f]")
# Letters and punctuation that Unicode does not decompose.
_PLAIN_FORMS = str.maketrans(
    dict(zip("’‘ʼ`“”–—‐øđłı", "''''\"\"---odli", strict=True)) | {"æ": "ae", "œ": "oe"}
)


def fold_text(text: str) -> str:
    """Without case, accents or repeated white space."""
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
        text = text.translate(_PLAIN_FORMS)
    return " ".join(text.lower().split())


def _fold_cell(cell: bytes | None, is_utf8: int) -> str:
    # As a BLOB, since sqlite3 would reject text that is not valid UTF-8.
    return fold_text((cell or b"").decode("utf-8" if is_utf8 else "utf-16", errors="replace"))


class RowNames:
    """A name is a row's label, or else its key, followed by its period in a panel."""

    def __init__(self, dataset: Dataset, naming: RowNaming) -> None:
        self._dataset, self._naming = dataset, naming
        rows, label, time = dataset.rows, naming.label, naming.time
        self._key_cells = [rows.columns[name] for name in dataset.schema.key] or [rows.rowid]
        self.label_sql = "null" if label is None else f"nullif({rows.columns[label]}, '')"
        self._period_sql = "null" if time in (None, label) else build_period_sql(rows.columns[time])

    @property
    def name_sql(self) -> str:
        key = " || ', ' || ".join(self._key_cells)
        return f"ifnull({self.label_sql} || ifnull(' ' || {self._period_sql}, ''), {key})"

    def build_folded_sql(self, expression: str) -> str:
        """`fold_text` in SQL. Plain ASCII, the usual case, makes no call into Python."""
        self._dataset.connection.create_function("acp_fold", 2, _fold_cell)
        raw = f"cast({expression} as blob)"
        return (
            f"iif(length({raw}) = length({expression}) and not instr({expression}, '  '), "
            f"lower(trim({expression})), acp_fold({raw}, {int(self._dataset.rows.utf8)}))"
        )

    def fetch_names(self, rowids: Sequence[int]) -> list[RowName]:
        """Rows that would share a name get their key after it."""
        rows = self._dataset.rows
        # A label is shortened anyway, and a whole column of long texts would not fit in memory.
        cell, length = self.label_sql, 4 * MAX_LABEL
        label_sql = f"iif(length({cell}) > {length}, substr({cell}, 1, {length}), {cell})"
        selected = [rows.rowid, label_sql, self._period_sql, *self._key_cells]
        records = self._dataset.fetch_rows(
            f"select {', '.join(selected)} from {rows.table} where {rows.build_rowid_test(rowids)}"
        )
        labels = {
            rowid: _format_label(label, period)
            for rowid, label, period, *_key in records
            if label is not None
        }
        labels = labels or self._render_template(rowids)
        counts, names = Counter(labels.values()), {}
        for rowid, _label, _period, *key in records:
            text = ", ".join(map(_format_cell, key))[:MAX_LABEL]
            if (label := labels.get(rowid)) is not None:
                needs_key = self._naming.is_ambiguous or counts[label] > 1
                text = f"{label} #{text}" if needs_key else label
            names[rowid] = RowName(encode_key(key, self._dataset.schema), text)
        if not names.keys() >= set(rowids):
            raise SourceChanged
        return [names[rowid] for rowid in rowids]

    def _render_template(self, rowids: Sequence[int]) -> dict[int, str]:
        """The labels from Datasette's label template, if no column names the rows."""
        dataset = self._dataset
        template = dataset.source.get_label_template(dataset.schema)
        if template is None or self._naming.label is not None:
            return {}
        labels = (
            template.render(dict(zip(template.columns, cells, strict=True)))
            for cells in dataset.fetch_cells(rowids, template.columns)
        )
        return {
            rowid: _format_label(label, None)
            for rowid, label in zip(rowids, labels, strict=True)
            if label
        }

    def fetch_entities(self, rowids: Sequence[int]) -> list[Any] | None:
        """In a panel, each row's entity."""
        if self._naming.time in (None, self._naming.label) or self._naming.label is None:
            return None
        rows = self._dataset.rows
        entities = dict(
            self._dataset.fetch_rows(
                f"select {rows.rowid}, substr({self.label_sql}, 1, {MAX_LABEL}) "
                f"from {rows.table} where {rows.build_rowid_test(rowids)}"
            )
        )
        return [entities.get(rowid) for rowid in rowids]

    def fetch_period(self, rowid: int) -> str | None:
        rows = self._dataset.rows
        sql = f"select {self._period_sql} from {rows.table} where {rows.rowid} = {rowid}"
        return next((period for (period,) in self._dataset.fetch_rows(sql)), None)

    def find_by_key_suffix(self, text: str) -> int | None:
        """The row of a name that ends with its key, as in "female #12"."""
        match = _KEY_SUFFIX.fullmatch(text.strip())
        return match and find_rowid(self._dataset, encode_key(match[1].split(", ")))

    def find_rowids(self, text: str, option: str, allow_entity: bool = False) -> list[int]:
        """The row whose key or name `option` gives or, if allowed, every row of an entity."""
        if (rowid := find_rowid(self._dataset, text)) is not None:
            return [rowid]
        rowids = self._find_equal(self.name_sql, text)
        if not rowids and self._period_sql != "null":
            rowids = self._find_equal(self.label_sql, text)
            if allow_entity and 0 < len(rowids) < MAX_NAMED_ROWS:
                return rowids
        if not rowids and (rowid := self.find_by_key_suffix(text)) is not None:
            return [rowid]
        if len(rowids) == 1:
            return rowids
        message = _("No matching row has the key or the name {name:q}.", name=text[:80])
        if rowids:
            message = _(
                "Several rows are called {name:q}. Give a whole name, such as {example:q}.",
                name=text[:80],
                example=self.fetch_names(rowids)[0].label,
            )
        remedy = Remedy(_("Continue without it"), replace={option: None})
        raise AcpError("unknown_row", message, remedies=[remedy])

    def _find_equal(self, expression: str, text: str) -> list[int]:
        rows = self._dataset.rows
        selection = rows.build_from_clause(f"{self.build_folded_sql(expression)} = :acp_name")
        records = self._dataset.fetch_rows(
            f"select {rows.rowid} {selection} limit {MAX_NAMED_ROWS}", acp_name=fold_text(text)
        )
        return [rowid for (rowid,) in records] if text.strip() else []


def _format_cell(cell: Any) -> str:
    return cell.hex() if isinstance(cell, bytes) else str(cell)


def _format_label(label: Any, period: Any) -> str:
    # pandas stores an identifier as a float if any is missing.
    text = f"{label:.15g}" if isinstance(label, float) else _format_cell(label)
    text = format_json_object(text)
    if len(text) > MAX_LABEL:
        words = textwrap.shorten(text[: 2 * MAX_LABEL], MAX_LABEL, placeholder="…")
        text = words if len(words) > MAX_LABEL / 2 else f"{text[: MAX_LABEL - 1]}…"
    return text if period is None else f"{text} {_format_cell(period)}"
