"""The encoder for each `ColumnSpec.kind`. A new kind of column adds one line here."""

from .categorical import CategoricalEncoder
from .encoder import Encoder
from .numeric import NumericEncoder
from .vector import VectorEncoder

_ENCODER_TYPES: list[type[Encoder]] = [
    NumericEncoder,
    VectorEncoder,
    CategoricalEncoder,
]
ENCODERS = {encoder.kind: encoder for encoder in _ENCODER_TYPES}
