"""What a report calls a column: its name, shortened if it is a question, or its description."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Self

from ..messages import Message, Translator, _
from ..parsing.json_objects import format_json_object
from ..profiling.levels import POOL_VALUE, ActiveLevel

LONG_NAME = 30
MAX_TITLE = 130
LONG_QUESTION = 80
MAX_UNIT = 15  # so short a description is printed after the name
MIN_PREFIX = 10
LONG_PREFIX = 20
INTRODUCTION = re.compile(r"^[^,?]{1,40}, ")  # such as "Generally speaking, "
MIN_PREFIX_COLUMNS = 3
WORD_START = re.compile(r"(?<=[\s_\[])(?=\w)")
# What pandas, R and sqlite3 call a column with a blank header.
GENERATED_NAME = re.compile(r"Unnamed: \d+|\.\.\.\d+|X(\.\d+)?|\??(_\d+)?")
ITEM_CODE = re.compile(r"[A-Za-z]{1,5}[_.]?\d+([_.]?[a-z]?\d*){0,2}")


class Title(str):
    """A short text, with the full text that a tooltip shows."""

    full_text: str

    def __new__(cls, text: str, full_text: str | None = None) -> Self:
        title = super().__new__(cls, text)
        title.full_text = text if full_text is None else full_text
        return title


def get_full_text(text: str) -> str:
    return text.full_text if isinstance(text, Title) else text


def substitute_title(feature_title: str, name: str, title: Title) -> Title:
    """`feature_title`, such as ln(name), with the column's title for its name."""
    before, _name, after = feature_title.rpartition(name)
    return Title(before + title + after, before + title.full_text + after)


def format_level_name(
    level: ActiveLevel, labels: Mapping[Any, str], translator: Translator
) -> Title:
    """The full text of a pooled level lists its members."""

    def format_value(value: Any) -> str:
        if value is None:
            return translator.translate(_("(missing)"))
        return " ".join(format_json_object(str(labels.get(value, value))).split())

    is_other = level.pooled and level.value == POOL_VALUE
    name = translator.translate(_("(other)")) if is_other else format_value(level.value)
    answers = [format_value(value) for value in level.pooled if value is not None]
    if len(answers) == 2:
        name = " + ".join(answers)
    elif len(answers) > 2 and not is_other:
        name += " + …"
    full_text = " + ".join(map(format_value, level.pooled)) or name
    return Title(_truncate_middle(name), full_text)


def format_group_level(group: str, level: Any) -> Message:
    """For a sentence, where a question needs its quotation marks."""
    if group.endswith(("?", ":")):
        return _("{group:q} → {level}", group=group, level=level)
    return _("{group}: {level}", group=group, level=level)


def join_titles(column: str, level: str, translator: Translator) -> Title:
    def join_level(column: str, level: str) -> str:
        if column.endswith(("?", ":")):
            return f"{column} → {level}"
        return translator.translate(_("{group}: {level}", group=column, level=level))

    return Title(join_level(column, level), join_level(get_full_text(column), get_full_text(level)))


def make_titles(names: Sequence[str], descriptions: Mapping[str, str]) -> dict[str, Title]:
    """Only for the columns that have a long name or a description."""
    described = {n: " ".join(descriptions[n].split()) for n in names if descriptions.get(n)}
    counts = Counter(described.values())
    # One that several columns share, such as a unit or "Response", cannot name them.
    wordings = {
        name: text
        for name, text in described.items()
        if counts[text] == 1 and _is_better_name(name, text)
    }
    texts = {name: wordings.get(name, name) for name in names}
    short_texts = _remove_common_prefixes(list(texts.values()))
    short_titles = {
        name: _truncate_middle(short_texts.get(text, text)) for name, text in texts.items()
    }
    short_titles |= {
        name: f"{name}: {short_titles[name]}" for name in wordings if ITEM_CODE.fullmatch(name)
    }
    short_titles |= {
        name: f"{name} ({text})"
        for name, text in described.items()
        if short_titles[name] == name and len(text) <= MAX_UNIT and not text.endswith("Response")
    }
    counts = Counter(short_titles.values())
    return {
        name: Title(
            text if counts[text] == 1 else texts[name],
            f"{name}: {described[name]}" if name in described else name,
        )
        for name, text in short_titles.items()
        if text != name or name in described
    }


def _is_better_name(name: str, description: str) -> bool:
    """A readable name stays: it is shorter, and it is what the table's own page shows."""
    if GENERATED_NAME.fullmatch(name) or ITEM_CODE.fullmatch(name):
        return True
    # A battery's question heads its first column, and the items are in the second header row.
    return len(name) > max(2 * LONG_NAME, len(description))


def _remove_common_prefixes(texts: Sequence[str]) -> dict[str, str]:
    prefixes = {
        text: [text[: word.start()] for word in WORD_START.finditer(text, MIN_PREFIX)]
        for text in texts
        if len(text) > LONG_NAME
    }
    counts = Counter(prefix for text_prefixes in prefixes.values() for prefix in text_prefixes)
    least_count = max(2, min(MIN_PREFIX_COLUMNS, len(texts)))
    shortened = {}
    for text, text_prefixes in prefixes.items():
        shared = [prefix for prefix in text_prefixes if counts[prefix] >= least_count]
        # A few words that only a minority of the questions start with are part of their meaning.
        if shared and (len(shared[-1]) >= LONG_PREFIX or 2 * counts[shared[-1]] >= len(prefixes)):
            shortened[text] = _remove_prefix(text, shared)
        elif len(text) > LONG_QUESTION:
            shortened[text] = INTRODUCTION.sub("…", text)
    return shortened


def _remove_prefix(text: str, shared_prefixes: Sequence[str]) -> str:
    """After a whole question, as in "How often? [Bus]", the item needs no ellipsis."""
    for prefix in reversed(shared_prefixes):
        if re.search(r"[?:\[–—-]\s*$", prefix):
            item = text.removeprefix(prefix)
            return item.removesuffix("]") if prefix.endswith("[") else item
    return "…" + text.removeprefix(shared_prefixes[-1])


def _truncate_middle(text: str) -> str:
    if len(text) <= MAX_TITLE:
        return text
    head, tail = text[: MAX_TITLE // 3], text[-2 * MAX_TITLE // 3 + 3 :]
    return f"{head.rpartition(' ')[0] or head} … {tail.partition(' ')[2] or tail}"
