"""The properties of a fit that the options form uses."""

from dataclasses import dataclass

from ..analysis.data import FittedData
from ..report.form import Form
from .tasks import Task


@dataclass(frozen=True)
class FormTask(Task[Form]):
    is_cacheable = False

    def __call__(self, data: FittedData) -> Form:
        return Form.from_analysis(data.analysis, data.options)


@dataclass(frozen=True)
class AxisCountTask(Task[tuple[int, int]]):
    """The rank, and the number of components kept."""

    is_cacheable = False

    def __call__(self, data: FittedData) -> tuple[int, int]:
        return data.model.rank, data.analysis.components
