"""The frozen values that pages, documents and figures render. They hold no connection."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..decomposition import Array, Model
from ..decomposition.rotation import ROTATIONS, RotatedModel
from ..errors import AcpError
from ..features.encoder import DroppedRows
from ..features.feature_set import FeatureSet
from ..features.pipeline import Pipeline
from ..messages import Translator, _, get_translator, ngettext
from ..options import Options
from ..profiling.batteries import Battery
from ..profiling.decisions import Adjustment
from ..profiling.validation import AnalysisWarning, ExcludedColumn
from ..sources.source import Schema
from .categories import ActiveCategories
from .row_counts import RowCounts
from .titles import GENERATED_NAME, Title, format_level_name, join_titles, substitute_title

MAX_LABEL = 120


@dataclass(frozen=True)
class RowName:
    key: str
    label: str


@dataclass(frozen=True, eq=False)
class Analysis:
    options: Options  # resolved: given again, they repeat this analysis
    schema: Schema
    source_columns: list[str]  # before any pivot or transposition
    pipeline: Pipeline[Model]
    sup_features: FeatureSet
    row_counts: RowCounts
    recommended_components: int | None  # None if the axes computed do not reach 80%
    level_counts: Mapping[str, int]  # by supplementary category
    excluded_columns: list[ExcludedColumn]
    warnings: list[AnalysisWarning]
    adjustments: tuple[Adjustment, ...]
    descriptions: Mapping[str, str]  # by column
    # What the form can offer.
    numeric_columns: list[str]
    vector_columns: list[str]
    colour_columns: list[str]
    batteries: list[Battery]
    category_candidates: list[str]
    sup_rows: list[RowName]
    # For the columns that have a long name or a description.
    short_titles: Mapping[str, Title]
    level_labels: Mapping[str, Mapping[Any, str]] = field(default_factory=dict)  # of foreign keys
    translator: Translator = field(default_factory=lambda: get_translator("en"))  # of level names
    # Of the `_orient` column with each standardised variable, as far as the kept axes show them.
    orient_covariances: Array | None = None

    @property
    def model(self) -> Model:
        return self.pipeline.model

    @property
    def components(self) -> int:
        return self.pipeline.components

    @property
    def features(self) -> FeatureSet:
        return self.pipeline.features

    @property
    def variables(self) -> list[str]:
        return self.features.names

    @cached_property
    def categories(self) -> ActiveCategories:
        return ActiveCategories(self.model, self.features)

    @cached_property
    def level_names(self) -> dict[int, str]:
        """By feature index."""
        return {
            index: format_level_name(level, self.level_labels.get(column, {}), self.translator)
            for index, (column, level) in self.features.levels.items()
        }

    @cached_property
    def titles(self) -> list[str]:
        titles = self._list_titles(self.features)
        for index, (column, _level) in self.features.levels.items():
            column_title = self.short_titles.get(column, column)
            titles[index] = join_titles(column_title, self.level_names[index], self.translator)
        return titles

    def _list_titles(self, features: FeatureSet) -> list[str]:
        return [
            substitute_title(title, name, self.short_titles[name])
            if name in self.short_titles
            else title
            for name, title in zip(features.names, features.titles, strict=True)
        ]

    @property
    def column_titles(self) -> list[str]:
        return list(map(self.get_title, self.features.variables))

    @property
    def groups(self) -> tuple[str, ...]:
        return self.options.group or ()

    @cached_property
    def _titles_by_name(self) -> dict[str, str]:
        names = [*self.variables, *self.sup_features.names]
        titles = [*self.titles, *self._list_titles(self.sup_features)]
        return {**self.short_titles, **dict(zip(names, titles, strict=True))}

    def get_title(self, name: str) -> str:
        return self._titles_by_name.get(name, name)

    def describe_column(self, name: str) -> str:
        """`name`, with its description if the name itself is uninformative."""
        description = self.descriptions.get(name)
        return f"{name} ({description})" if description and GENERATED_NAME.fullmatch(name) else name

    def list_dropped_rows(self) -> list[DroppedRows]:
        """With the columns named as the figures name them."""
        items = []
        for item in self.row_counts.dropped:
            values = dict(item.message.values)
            if item.reason == "missing" and isinstance(names := values.get("columns"), list):
                values["columns"] = [self.get_title(n) if isinstance(n, str) else n for n in names]
            items.append(replace(item, message=replace(item.message, values=values)))
        return items

    @cached_property
    def rotated_model(self) -> RotatedModel:
        assert self.options.rotate
        rotation = ROTATIONS[self.options.rotate](self.model, self.components)
        if self.orient_covariances is not None:
            axes = self.model.eigenvectors[:, : self.components]
            rotation = rotation.orient_components(self.orient_covariances @ axes)
        return RotatedModel.from_rotation(self.model, rotation)

    def get_plane_axes(self, options: Options) -> tuple[int, int]:
        """The requested axes, from 0. With rank 1 the second exists only to draw on."""
        (x, y), count = get_axis_numbers(options), max(self.model.rank, 2)
        if is_plane_rotated(options):
            if not self.options.rotate:
                message = _("There are no rotated axes yet: add _rotate=varimax or _rotate=promax.")
                raise AcpError("bad_option", message)
            count = self.components
        require_axis(max(x, y), count)
        if x == y:
            raise AcpError("bad_option", _("A plane needs two different axes: change _x or _y."))
        return x - 1, y - 1

    def list_unkept_axes(self, options: Options) -> list[int]:
        """The axes of the requested plane that are past the kept ones."""
        axes = sorted(self.get_plane_axes(options))
        return [axis for axis in axes if self.components <= axis < self.model.rank]


@dataclass(frozen=True, eq=False)
class Results:
    """An analysis with the statistics that one page, document or figure listed."""

    analysis: Analysis
    options: Options  # as requested, with the display options that the fit ignores
    statistics: Mapping[Callable[..., Any], Any]
    rotated: Results | None = None  # the statistics listed with `on_plane` or `on_rotation`

    @property
    def on_plane(self) -> Results:
        """The results on the axes that `_x` and `_y` name."""
        return self.rotated if self.rotated and is_plane_rotated(self.options) else self

    def localise(self, translator: Translator) -> Results:
        """The names of levels, such as "(missing)", in this language."""
        if not self.analysis.features.levels or translator is self.analysis.translator:
            return self
        analysis = replace(self.analysis, translator=translator)
        rotated = self.rotated and self.rotated.localise(translator)
        return replace(self, analysis=analysis, rotated=rotated)

    def __getitem__[T](self, statistic: Callable[[Any], T]) -> T:
        """The value that this function of analysis/statistics returned."""
        return self.statistics[statistic]


class ResultsMixin:
    """Accessors for a renderer that holds `results`."""

    results: Results

    @property
    def analysis(self) -> Analysis:
        return self.results.analysis

    @property
    def options(self) -> Options:
        return self.results.options

    @property
    def plane_axes(self) -> tuple[int, int]:
        return self.analysis.get_plane_axes(self.options)


def is_plane_rotated(options: Options) -> bool:
    """A plane never mixes the two kinds, so one rotated axis makes both rotated."""
    return any(isinstance(axis, str) for axis in (options.x, options.y))


def get_axis_numbers(options: Options) -> tuple[int, int]:
    x, y = (int(str(axis).removeprefix("rc")) for axis in (options.x, options.y))
    return x, y


def select_axes(matrix: Array, axes: Sequence[int]) -> Array:
    """The last dimension at these axes, with zeros beyond the rank."""
    padded = np.concatenate([matrix, np.zeros((*matrix.shape[:-1], 1))], axis=-1)
    return padded[..., np.minimum(axes, matrix.shape[-1])]


def require_axis(axis: int, rank: int) -> None:
    if axis > rank:
        message = ngettext(
            "There is no axis {axis}: this analysis has {count} axis.",
            "There is no axis {axis}: this analysis has {count} axes.",
            rank,
            axis=axis,
        )
        raise AcpError("bad_option", message)
