"""The rows on the two variables of a two-variable analysis."""

from ...decomposition.model import compute_squared_norms
from ...errors import AcpError
from ...messages import _
from ..data import FittedData, cache_statistic
from .scatter import ScatterBuilder, ScatterData


@cache_statistic
def compute_variable_pair(data: FittedData) -> tuple[ScatterData, float]:
    """Two variables as analysed, and the slope of the second's regression."""
    model = data.model
    if len(data.analysis.variables) != 2:
        message = _("This figure needs exactly two variables: choose them with _column.")
        raise AcpError("bad_option", message)
    builder = ScatterBuilder(data)
    for batch in data.batches.iter_batches():
        coordinates = data.standardise(batch)
        builder.add_batch(
            batch, coordinates[:, 0], coordinates[:, 1], compute_squared_norms(coordinates)
        )
    sd = model.sd / model.unit
    return builder.build_scatter(has_square_cells=True), model.moments.correlation()[0, 1] * sd[
        1
    ] / sd[0]
