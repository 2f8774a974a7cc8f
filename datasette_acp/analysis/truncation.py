"""Which axes a request needs of wide data, and the fit that computes only those."""

from ..decomposition import Array, Model, Moments
from ..decomposition.truncated import fit_truncated, is_wide
from ..options import Options
from .batches import BatchIterator
from .result import get_axis_numbers

DEFAULT_COMPONENTS = 5
# These results need every axis, or the whole covariance matrix.
SPECTRUM_EXTRAS = frozenset({"spectrum", "adequacy", "matrices", "reliability", "recall"})


def count_required_axes(options: Options, to_save: bool) -> int | None:
    """None for all of them, which a save needs to apply the 80% rule."""
    if SPECTRUM_EXTRAS.intersection(options.extra) or (to_save and not options.components):
        return None
    return max(
        DEFAULT_COMPONENTS,
        options.components or 0,
        *get_axis_numbers(options),
        options.axis,
        *options.flip,
    )


def fit_model(
    moments: Moments,
    batches: BatchIterator,
    axis_count: int | None,
    scale: bool,
    ddof: int,
    column_weights: Array | None = None,
) -> Model:
    """`moments` may be diagonal. Data that is not wide gets all its axes, whatever `axis_count`."""
    # The corrected percentages and the rank of indicators need every axis.
    if batches.features.levels or not is_wide(moments.count, len(moments.origin)):
        axis_count = None
    return fit_truncated(
        moments, batches.iter_fitted_blocks, axis_count, scale, ddof, column_weights
    )
