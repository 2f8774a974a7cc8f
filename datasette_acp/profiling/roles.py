"""Which numeric columns are not measurements. An ambiguous column is kept."""

from ..messages import Message, _
from ..sources.source import Schema

UNREADABLE_SHARE = 0.05


REASONS: dict[str, Message] = {
    "not_numeric": _("not numeric"),
    "empty": _("empty"),
    "constant": _("the same value in every row used"),
    "key": _("a key, not a measurement"),
    "foreign_key": _("a foreign key, not a measurement"),
    "code": _("a code, not a measurement"),
    "counter": _("counts the rows"),
    "time": _("a date or a time"),
    "coordinate": _("a latitude or a longitude"),
    "flag": _("only 0 and 1"),
    "sparse": _("more than half empty"),
    "gappy": _("its missing values would cost more than half of the rows"),
    "biased_loss": _("its missing values would remove much of one category"),
    "survey_metadata": _("describes how the survey was taken"),
    "sampling_weight": _("looks like sampling weights"),
    "ranking": _("part of a ranking, not a rating"),
    "free_text": _("an identifier or free text, not a category"),
    "many_levels": _("too many different values for a category"),
    "rare_levels": _("all but one of its levels are rare"),
    "excluded": _("excluded on request"),
    "not_chosen": _("not chosen"),
    "vector": _("holds vectors"),
    "weight": _("weighs the rows"),
    "supplementary": _("supplementary: shown, but not fitted"),
    "group": _("a category: shown, but not fitted"),
    "label": _("names the rows"),
}


def has_too_many_unreadable(unreadable: int, numbers: int) -> bool:
    allowed = max(1, UNREADABLE_SHARE * (unreadable + numbers))
    return unreadable > allowed or (unreadable > 0 and not numbers)


def get_key_role(name: str, schema: Schema) -> str | None:
    if name in schema.primary_key or name == schema.view_id:
        return "key"
    return "foreign_key" if name in schema.foreign_keys else None
