"""The grammar of one cell: standard missing markers, and numbers written as text."""

import math
import re
from typing import Any

MISSING_MARKERS = frozenset(
    ["", "na", "n/a", "nan", "null", "none", "nd", "n.d.", "-", "–", "—", "−", ".", "..", "?", "*"]
    + ["n.a.", "n/d", "--", "---", "...", "…", "missing", "<na>", "\\n"]
    # Withheld or not available, as Eurostat and Insee write it.
    + [":", "s", "ns", "nc", "n.c.", "///"]
    + ["#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"]
    + ["#valeur!", "#nom?", "#nombre!", "#nul!"]
    + [sign + word for sign in ("", "+", "-", "−") for word in ("nan", "inf", "infinity", "∞")]
)
SPACES = " \u00a0\u202f\u2009"
PADDING = SPACES + "\t\r\n\v\f"
SYMBOLS = "$€£¥₹%"
GROUPERS = SPACES + "'’"
# The affixes allowed around the digits (#), with any symbol written as $, and the sign it gives.
SHAPES = {
    **dict.fromkeys(["#", "+#", "$#", "#$", "+$#", "$+#", "+#$"], 1),
    **dict.fromkeys(["-#", "-$#", "$-#", "-#$", "(#)", "($#)", "$(#)", "(#$)", "(#)$"], -1),
}
AFFIXES = PADDING + SYMBOLS + "()+-−"
MAX_EXAMPLES = 3
# The zero of the full-width, Arabic-Indic, Persian and Devanagari digits.
NON_ASCII_ZEROS = "\uff10\u0660\u06f0\u0966"
# Those digits, and the punctuation that is written with them, each with its standard form.
STANDARD_CHARACTERS = {
    **{chr(ord(zero) + digit): str(digit) for zero in NON_ASCII_ZEROS for digit in range(10)},
    **dict(zip("．，＋－（）：＜％＄￥\u3000\u066b\u066c\u066a", ".,+-():<%$¥ .,%", strict=True)),
}

_TO_STANDARD = str.maketrans(STANDARD_CHARACTERS)
_TO_SHAPE = str.maketrans({"−": "-", **dict.fromkeys(SYMBOLS, "$"), **dict.fromkeys(PADDING)})


def _compile_grammar(mark: str, grouper: str) -> tuple[re.Pattern[str], dict[int, Any]]:
    groupers = GROUPERS + grouper
    plain_pattern = rf"(?:[0-9]+(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+−]?[0-9]+)?"
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{groupers}][0-9]{{3}})+(?:[{mark}][0-9]*)?"
    to_plain = str.maketrans({"−": "-", **dict.fromkeys(groupers), mark: "."})
    return re.compile(f"{plain_pattern}|{grouped}"), to_plain


# Indexed by whether the decimal mark is a comma.
GRAMMARS = (_compile_grammar(".", ","), _compile_grammar(",", "."))


def normalize_digits(text: str) -> str:
    return text if text.isascii() else text.translate(_TO_STANDARD)


def is_missing(cell: Any) -> bool:
    if not isinstance(cell, str):
        return cell is None
    # A spreadsheet's accounting format keeps the currency symbol beside a lone dash.
    return cell.strip(PADDING).lower() in MISSING_MARKERS or cell.strip(PADDING + SYMBOLS) == "-"


def parse_with_both_marks(text: str) -> tuple[float | None, float | None]:
    """The number that an entire cell denotes with a decimal point, and with a decimal comma."""
    text = normalize_digits(text)
    digits = text.strip(AFFIXES)
    sign = 1 if digits == text else SHAPES.get(text.replace(digits, "#").translate(_TO_SHAPE))
    if sign is None:
        return None, None
    point, comma = (
        sign * float(digits.translate(to_plain)) if pattern.fullmatch(digits) else None
        for pattern, to_plain in GRAMMARS
    )
    return point, comma


def parse_number(cell: Any, comma: bool = False) -> float:
    """One cell as a number, or NaN."""
    value = parse_with_both_marks(cell)[comma] if isinstance(cell, str) else cell
    return float(value) if isinstance(value, int | float) and math.isfinite(value) else math.nan
