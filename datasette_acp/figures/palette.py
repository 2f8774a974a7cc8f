"""Colours that are distinct under colour blindness, and shapes that encode the same levels."""

FOREGROUND = "#1f2937"
BLUE, RED = "#0072b2", "#d55e00"
LIGHT_BLUE = "#a9c6dc"
GREY = "#8b929c"
# Okabe and Ito's colours, then some of Paul Tol's.
_COLOURS = (
    *(BLUE, RED, "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#332288", "#999933", "#882255", "#444444", "#44aa99", "#aa4499"),
)
# Of about equal area, around the origin. Seven shapes by twelve colours make 84 distinct marks.
SHAPES = (
    "M-1 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0z",
    "M0-1.35L1.25.85H-1.25z",
    "M-.88-.88H.88V.88H-.88z",
    "M0-1.3L1.2 0L0 1.3L-1.2 0z",
    "M0 1.35L1.25-.85H-1.25z",
    "M-.4-1.2h.8v.8h.8v.8h-.8v.8h-.8v-.8h-.8v-.8h.8z",
    "M0-.55l.6-.6l.55.55l-.6.6l.6.6l-.55.55l-.6-.6l-.6.6l-.55-.55l.6-.6l-.6-.6l.55-.55z",
)
# Viridis from its light end, without the yellow that has no contrast on white.
RAMP = ("#b5d42b", "#6ccd5a", "#35b779", "#1f9e89", "#26828e", "#31688e", "#3e4989", "#440154")
# ColorBrewer's red-blue, from −1 to 1.
DIVERGING = (
    *("#9e1126", "#c94741", "#e58368", "#f7b799", "#fce2d2", "#f7f7f7"),
    *("#d9e9f1", "#a7d0e4", "#6bacd1", "#3783bb", "#1b5a9b"),
)


def get_colour(code: int) -> str:
    return _COLOURS[code % len(_COLOURS)]


def get_shape(code: int) -> int:
    return code % len(SHAPES)
