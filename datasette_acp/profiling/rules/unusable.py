"""Columns that cannot be analysed: not numeric, empty or constant."""

from collections.abc import Iterator

from ..decisions import Decision
from ..profile import Profile
from ..validation import find_unusable_reason, make_exclusion_warning, require_numeric


def exclude_unusable_columns(profile: Profile) -> Iterator[Decision]:
    """A column requested by name raises an error or draws a warning."""
    for name in profile.numeric_columns:
        if not profile.is_explicit:
            if excluded := find_unusable_reason(profile.scan_result, name):
                yield Decision(excluded=[excluded])
        elif excluded := require_numeric(profile.scan_result, name):
            yield Decision(excluded=[excluded], warning=make_exclusion_warning(excluded))
