"""Remedies, and the options that a message names, as each front end shows them.

A message names an option as a URL does (`_missing=mean`), which suits JSON. A page shows the
form's label instead and links to the setting; the command line shows its flag.
"""

import re
import shlex
from collections.abc import Callable, Sequence
from typing import Any

from ..errors import Remedy
from ..messages import Message, Translator, _
from ..options import SPECS
from .flags import format_flag

# Quoted text is the user's own, and is skipped.
_OPTION = re.compile(r"“.*?”|«.*?»|(?<![^\s(])_(?P<name>\w+)(?:=(?P<value>\w+))?", re.DOTALL)


def _replace_options(sentence: str, format_option: Callable[[str, str | None], str]) -> str:
    def replace_match(match: re.Match[str]) -> str:
        return format_option(match["name"], match["value"]) if match["name"] in SPECS else match[0]

    return _OPTION.sub(replace_match, sentence) if "_" in sentence else sentence


def _get_setting_label(name: str, value: str) -> Message:
    choice = SPECS[name].kind.labels.get(value, value)
    return _("{option}: {value}", option=SPECS[name].help, value=choice)


def reword_for_page(message: Message | str, translator: Translator) -> str:
    def format_option(name: str, value: str | None) -> str:
        label = SPECS[name].help
        if value is not None:
            label = SPECS[name].kind.labels.get(value) or _get_setting_label(name, value)
        return translator.format_field(translator.translate(label), "q")

    return _replace_options(translator.translate(message), format_option)


def reword_for_terminal(sentence: str) -> str:
    return _replace_options(
        sentence, lambda name, value: " ".join(filter(None, [format_flag(name), value]))
    )


def list_remedies(message: Message, explicit: Sequence[Remedy] = ()) -> list[Remedy]:
    """`explicit`, then one remedy for each setting that `message` proposes."""
    remedies = list(explicit)
    settings = dict.fromkeys(
        match.group("name", "value") for match in _OPTION.finditer(str(message))
    )
    for name, value in settings:
        if name in SPECS and value and all(name not in each.replace for each in explicit):
            label = _get_setting_label(name, value)
            repeats = SPECS[name].repeats
            remedies.append(
                Remedy(label, append={name: [value]}) if repeats else Remedy(label, {name: value})
            )
    return remedies


def describe_remedies(remedies: Sequence[Remedy], translator: Translator) -> dict[str, Any]:
    """The `remedies` key of an error, a warning or an adjustment, if it has any."""
    documents = [
        {
            "message": translator.translate(remedy.label),
            "set": {f"_{name}": value for name, value in remedy.replace.items()}
            | {f"{column}__exact": value for column, value in remedy.filters.items()},
            "add": {f"_{name}": list(values) for name, values in remedy.append.items()},
        }
        for remedy in remedies
    ]
    return {"remedies": documents} if documents else {}


def format_for_terminal(
    message: Message, remedies: Sequence[Remedy], translator: Translator
) -> list[str]:
    """The message, then a line for each remedy that flags can apply."""
    lines = [reword_for_terminal(translator.translate(message))]
    for remedy in remedies:
        arguments = [
            argument
            for name, values in [*remedy.replace.items(), *remedy.append.items()]
            for value in (values if isinstance(values, list | tuple) else [values])
            if value is not None
            for argument in (format_flag(name), str(int(value) if value is True else value))
        ]
        if arguments:
            lines.append(f"  {translator.translate(remedy.label)}: {shlex.join(arguments)}")
    return lines
