"""The Jinja environment for figures and report bodies. It needs no Datasette and no event loop."""

import re
import zlib
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from .messages import Message, Translator, _, get_translator, ngettext

_PACKAGE = Path(__file__).parent
# A wheel holds the templates inside the package; an editable install leaves them beside it.
TEMPLATES = next(p for p in (_PACKAGE / "templates", _PACKAGE.parent / "templates") if p.is_dir())
STATIC = _PACKAGE / "static"
_ILLEGAL_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def render_template(template: str, translator: Translator, /, **context: Any) -> Markup:
    """Templates can print a Message, call _() and ngettext(), and use two filters."""
    text = _get_environment(translator.code).get_template(template).render(context)
    return Markup(_ILLEGAL_IN_XML.sub("\ufffd", text))


@cache
def get_static_version() -> str:
    """Changes with the stylesheet or the script, so that browsers never keep an old one."""
    return format(zlib.crc32(b"".join(p.read_bytes() for p in sorted(STATIC.iterdir()))), "x")


@cache
def _get_environment(code: str) -> Environment:
    translator = get_translator(code)
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        finalize=lambda value: translator.translate(value) if isinstance(value, Message) else value,
    )
    environment.globals.update(_=_, ngettext=ngettext, lang=code)
    environment.filters.update(translate=translator.translate, number=translator.format_number)
    return environment
