"""Principal component analysis on numpy arrays, with rows as observations.

Nothing here depends on SQLite, Datasette or HTML. See docs/python.md.
"""

from .model import Model, Projection, fit
from .moments import Array, Moments

__all__ = ["Array", "Model", "Moments", "Projection", "fit"]
