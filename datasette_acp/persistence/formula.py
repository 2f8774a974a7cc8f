"""The fitted model as one `select` that any SQLite client can run."""

import re
from collections.abc import Iterable, Sequence

from ..analysis.data import FittedData
from ..analysis.scores import RANK_COLUMNS, ScoreColumn, ScoreTable
from ..analysis.statistics.model import compute_rotation
from ..decomposition import Array
from ..errors import AcpError
from ..features.encoder import UNREADABLE_SQL, make_not_expressible_error
from ..messages import Message, _
from ..parsing.number_sql import build_number_sql
from ..parsing.periods import build_period_sql
from ..profiling.row_exclusions import build_any_condition_sql
from ..sources.rows import build_non_data_row_sql
from ..sqlite.connection import fetch_all
from ..sqlite.syntax import (
    fold_identifier_case,
    format_literal,
    quote_identifier,
    replace_parameters,
)
from ..sqlite.timeouts import enforce_timeout

# SQLite refuses an expression deeper than 1,000, and a sum is as deep as it is long.
TERMS_PER_GROUP = 100
MAX_TERMS = 20_000


def build_scores_sql(data: FittedData, has_ranks: bool | None = None) -> str:
    """A `select` with the columns of a saved table. By default, `_extra` decides `has_ranks`."""
    formula = _Formula(data, "rank" in data.options.extra if has_ranks is None else has_ranks)
    if reason := _find_unsupported_feature(data):
        raise make_not_expressible_error(reason)
    sql = formula.build_select()
    connection = data.dataset.connection
    try:
        with enforce_timeout(connection):
            fetch_all(connection, f"select * from ({sql}) limit 0")
    except AcpError as error:
        if error.code != "sql_error":
            raise
        raise make_not_expressible_error(
            _("SQLite says {detail:q}", detail=str(error.__cause__))
        ) from error
    return sql


def find_formula(data: FittedData) -> str | Message:
    """The formula, or why there is none."""
    try:
        return build_scores_sql(data)
    except AcpError as error:
        return error.message


def _find_unsupported_feature(data: FittedData) -> Message | None:
    if data.analysis.options.missing == "iterative" and data.batches.imputer:
        return _("missing values are imputed by iteration")
    if data.analysis.options.clusters:
        return _("clusters come from a tree of the rows, not from arithmetic")
    if len(data.analysis.variables) * data.components > MAX_TERMS:
        return _("it would have more than {most} terms", most=MAX_TERMS)
    return None


class _Formula:
    """The inner select reads and centres each cell once; the outer one weights the results."""

    def __init__(self, data: FittedData, has_ranks: bool) -> None:
        self._data, self._batches, self._dataset = data, data.batches, data.dataset
        self._features = data.analysis.features.to_sql(_qualify_column)
        self._table = ScoreTable(data, ["rank"] if has_ranks else [], saved=True)
        names = [*self._dataset.schema.columns, *self._table.names]
        self._used_names = set(map(fold_identifier_case, names))
        features = data.analysis.features
        self._inputs = {
            index: self._make_alias(f"centred_{features.names[index]}")
            for index in features.numeric_indices
        }
        # A categorical column is read once, as its level's code, and not once for each indicator.
        self._level_codes = {
            self._make_alias(f"level_{name}"): indices
            for name, indices in features.level_indices.items()
        }
        self._mark = self._make_alias("marked")
        self._period = self._make_alias("period") if has_ranks and data.panel else None
        self._imputes = data.options.missing == "mean"

    def _make_alias(self, name: str) -> str:
        while fold_identifier_case(name) in self._used_names:
            name += "_"
        self._used_names.add(fold_identifier_case(name))
        return quote_identifier(name)

    def build_select(self) -> str:
        identity, scores = self._table.identity, self._table.scores
        inner = [
            f"{_qualify_column(old)} as {quote_identifier(new)}" for old, new in identity.items()
        ]
        inner += [f"{self._build_centred(index)} as {name}" for index, name in self._inputs.items()]
        inner += [
            f"{self._features[indices[0]].level_code} as {name}"
            for name, indices in self._level_codes.items()
        ]
        if any(column.measure == "supplementary" for column in scores):
            inner.append(f"{self._build_supplementary_test()} as supplementary")
        if self._period:
            inner.append(f"{self._build_period()} as {self._period}")
        outer = [
            *map(quote_identifier, identity.values()),
            *(f"{self._build_score(c)} as {c.name}" for c in scores),
        ]
        lines = [
            "select",
            _join_lines(outer, "  "),
            "from (",
            "  select",
            _join_lines(inner, "    "),
        ]
        lines.append(f"  from {self._build_source()} as t")
        if tests := self._list_row_tests():
            lines.append("  where " + "\n    and ".join(tests))
        # Without this empty branch, SQLite would read the cells again for every score.
        lines += [f"  union all select {', '.join(['null'] * len(inner))} where 0", ")"]
        if test := self._build_observed_test():
            # In a subquery, the test is not copied into the inner select.
            lines.append(f"where (select {test})")
        return "\n".join(lines)

    def _build_observed_test(self) -> str | None:
        """Whether a row has the values that a score needs. An unreadable one counts."""
        if not self._inputs:
            return None
        if not self._imputes:
            return f"not {_build_any_test(self._inputs.values(), 'is null')}"
        if not self._batches.drops_empty_rows:
            return None
        return _build_any_test(self._inputs.values(), "is not null")

    def _build_source(self) -> str:
        source = self._dataset.source
        operands = {name: _format_operand(value) for name, value in source.params.items()}
        return replace_parameters(self._dataset.build_relation_sql(self._mark), operands)

    def _build_weight(self, name: str) -> str:
        number_format = self._data.selection.get_spec(name).number_format
        return build_number_sql(_qualify_column(name), number_format, UNREADABLE_SQL)

    def _build_centred(self, index: int) -> str:
        """The coefficients include the scale. Including the mean would lose digits far from 0."""
        return f"{self._features[index].value} {_format_signed(-self._data.model.mean[index])}"

    def _build_score(self, column: ScoreColumn) -> str:
        if column.measure == "supplementary":
            return column.name
        if column in RANK_COLUMNS:
            return self._build_rank(column)
        if column.measure == "imputed":
            return _build_any_test(self._inputs.values(), "is null") if self._inputs else "0"
        if column.measure == "unseen":
            return _build_any_test(self._level_codes, "is null")
        matrix = self._data.model.coefficients(self._data.components)
        if column.measure == "rotated":
            matrix = matrix @ compute_rotation(self._data).from_scores
        # A value imputed with the mean is 0 once centred.
        template = "{} * ifnull({}, 0)" if self._imputes else "{} * {}"
        coefficients = matrix[:, column.axis]
        terms = [
            template.format(_format_signed(coefficients[index]), name)
            for index, name in self._inputs.items()
        ]
        terms += [self._build_level_term(name, coefficients) for name in self._level_codes]
        score = _build_sum(terms, "\n    ")
        return f"nullif(nullif({score}, {UNREADABLE_SQL}), -{UNREADABLE_SQL})"

    def _build_level_term(self, name: str, coefficients: Array) -> str:
        indices = self._level_codes[name]
        offset = coefficients[indices] @ self._data.model.mean[indices]
        terms = (coefficients[indices] - offset).tolist()
        cases = " ".join(f"when {code} then {format_literal(t)}" for code, t in enumerate(terms))
        return f"+ case {name} {cases} else 0 end"

    def _build_period(self) -> str:
        assert self._data.panel
        return build_period_sql(_qualify_column(self._data.panel.time))

    def _build_rank(self, column: ScoreColumn) -> str:
        is_rank, score = column.measure == "rank", self._build_score(self._table.scores[0])
        partition = f"partition by {self._period} " if self._period else ""
        window = f"({partition}order by\n    {score}{' desc' if is_rank else ''})"
        sql = f"rank() over {window}" if is_rank else f"100 * cume_dist() over {window}"
        return f"iif({self._period} is null, null, {sql})" if self._period else sql

    def _build_supplementary_test(self) -> str:
        tests = self._list_supplementary_tests()
        if self._batches.weight:
            tests.append(f"{self._build_weight(self._batches.weight)} is 0")
        return " or ".join(tests)

    def _list_supplementary_tests(self) -> list[str]:
        tests = self._list_requested_row_tests()
        if periods := self._data.analysis.options.fit_period:
            literals = ", ".join(map(format_literal, periods))
            tests.append(f"ifnull({self._build_period()} not in ({literals}), 1)")
        return tests

    def _list_requested_row_tests(self) -> list[str]:
        """The rows of `_sup_where` and `_sup_row`, which alone are exempt from exclusions."""
        tests = [f"t.{self._mark}"] if self._dataset.source.mark else []
        if len(self._batches.sup_rowids):
            tests.append(self._build_identity_test(self._batches.sup_rowids.tolist()))
        return tests

    def _build_identity_test(self, rowids: Sequence[int]) -> str:
        """By what identifies a row, since VACUUM renumbers rowids."""
        names = list(self._table.identity)
        row = ", ".join(map(_qualify_column, names))
        cases = " ".join(
            f"when ({row}) is ({', '.join(map(format_literal, cells))}) then 1"
            for cells in self._dataset.fetch_cells(rowids, names)
        )
        return f"case {cases} else 0 end"

    def _list_row_tests(self) -> list[str]:
        tests = []
        if self._batches.weight:
            weighted_terms = [
                f"{self._build_weight(self._batches.weight)} is not null",
                *self._list_supplementary_tests(),
            ]
            tests.append(f"({' or '.join(weighted_terms)})")
        tests += self._list_exclusion_tests()
        # A blank row or a repeated header passes only by imputation, or if names look like values.
        specs = [spec for spec in self._data.selection.active_specs if spec.is_numeric]
        if self._imputes or all(re.search("[0-9]|^(T|[tT]race)$", spec.name) for spec in specs):
            cells = {name: _qualify_column(name) for name in self._dataset.schema.columns}
            tests.append(f"{build_non_data_row_sql(cells, self._dataset.rows.bookkeeping)} is null")
        return tests

    def _list_exclusion_tests(self) -> list[str]:
        selection, tests = self._data.selection, []
        if conditions := [test for each in selection.row_exclusions for test in each.conditions]:
            inclusion_test = f"not {build_any_condition_sql(conditions, _qualify_column)}"
            tests.append(f"({' or '.join([inclusion_test, *self._list_requested_row_tests()])})")
        return tests


def _qualify_column(name: str) -> str:
    # Qualified, a column that is later dropped is an error and not a string.
    return f"t.{quote_identifier(name)}"


def _format_operand(value: object) -> str:
    """After a minus sign, a bare negative number would start a comment."""
    text = format_literal(value)
    return f"({text})" if text.startswith("-") else text


def _format_signed(value: float) -> str:
    return f"{'-' if value < 0 else '+'} {format_literal(abs(float(value)))}"


def _build_any_test(names: Iterable[str], predicate: str) -> str:
    """Unlike a chain of `or`, a `case` is not limited by the expression depth."""
    return f"case {' '.join(f'when {name} {predicate} then 1' for name in names)} else 0 end"


def _build_sum(signed_terms: Sequence[str], separator: str) -> str:
    groups = [
        separator.join(signed_terms[index : index + TERMS_PER_GROUP]).removeprefix("+ ")
        for index in range(0, len(signed_terms), TERMS_PER_GROUP)
    ]
    return groups[0] if len(groups) == 1 else f"{separator}+ ".join(f"({g})" for g in groups)


def _join_lines(items: Iterable[str], indent: str) -> str:
    return ",\n".join(indent + item for item in items)
