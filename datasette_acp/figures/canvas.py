"""What a chart is drawn on: paths, texts and a legend, in pixels."""

import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from markupsafe import Markup

from ..analysis.result import Results, ResultsMixin
from ..analysis.titles import Title
from ..decomposition import Array
from ..messages import Message, Translator
from ..rendering import render_template
from ..scan.column_store import Level
from .palette import SHAPES
from .styles import format_style
from .text import BASELINE, BOLD_WIDTH_RATIO, measure_width, normalize_whitespace, shorten_text

# The width of a phone's screen, where text is then 12 px.
WIDTH = 390
MARGIN = 6
LEGEND_LINE_HEIGHT = 19
SYMBOL_WIDTH = 22
SWATCH_WIDTH = 18
START, MIDDLE, END = 0.0, 0.5, 1.0


@dataclass(frozen=True)
class Links:
    row: Callable[[str], str | None] = lambda key: None
    level: Callable[[str, Level], str | None] = lambda column, level: None


NO_LINKS = Links()


class HighlightedRow(NamedTuple):
    """A row that a map is about."""

    label: str
    coord: Array  # on every axis


@dataclass(frozen=True)
class Figure:
    name: str
    title: Message
    caption: list[Message]
    svg: Markup
    # For a map: the value of `_viewport` after each step of zoom or pan.
    viewport_steps: Mapping[str, str | None] = field(default_factory=dict)
    is_wide: bool = False  # it scrolls, since its text would be too small if it shrank to fit


class Path(NamedTuple):
    d: str
    css: str
    colour: str = ""
    tooltip: str = ""
    level: int | None = None  # the legend entry that it belongs to


class Text(NamedTuple):
    text: str
    x: float
    y: float
    width: float
    css: str
    full_text: str  # empty unless `text` is shortened
    is_horizontal: bool = True
    href: str | None = None


class LegendEntry(NamedTuple):
    """A legend entry. Its symbol is a mark's shape, or a path around the origin."""

    label: Message | str
    symbol: int | str
    css: str = ""
    colour: str = ""
    level: int | None = None
    href: str | None = None


LINE_SYMBOL = "M-8 0h16"
BOX_SYMBOL = "M-6-5h12v10h-12z"


def format_polyline(points: Iterable[Sequence[float]]) -> str:
    return "M" + "L".join(f"{x:.2f} {y:.2f}" for x, y in points)


def format_knots(pixels: Iterable[Sequence[float]]) -> str:
    return "".join(f"M{x:.1f} {y:.1f}h0" for x, y in pixels)


def format_rectangle(x: float, y: float, width: float, height: float) -> str:
    return f"M{x:.1f} {y:.1f}h{width:.1f}v{height:.1f}h{-width:.1f}z"


@dataclass
class Canvas(ResultsMixin):
    name: str
    results: Results
    translator: Translator
    links: Links
    highlights: Sequence[HighlightedRow] = ()
    width: int = WIDTH
    bottom: float = 0  # of what is drawn so far
    caption: list[Message] = field(default_factory=list)
    paths: list[Path] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)
    _legend: list[tuple[LegendEntry, float, float, Text]] = field(default_factory=list)

    def layout_text(
        self,
        content: Message | str,
        x: float,
        y: float,
        anchor: float = START,
        css: str = "",
        max_width: float | None = None,
        is_horizontal: bool = True,
    ) -> Text:
        """`y` is the middle of the line. A text that is not horizontal reads upwards."""
        full_text = normalize_whitespace(self.translator.translate(content))
        ratio = BOLD_WIDTH_RATIO if "bold" in css else 1
        shortened = shorten_text(full_text, (max_width or self.width - 2 * MARGIN) / ratio)
        width = measure_width(shortened) * ratio
        if is_horizontal:
            x, y = x - anchor * width, y + BASELINE
        else:
            x, y = x + BASELINE, y + anchor * width
        if isinstance(content, Title):
            full_text = normalize_whitespace(content.full_text)
        tooltip = "" if shortened == full_text else full_text
        return Text(
            shortened, round(x, 1), round(y, 1), round(width, 1), css, tooltip, is_horizontal
        )

    def add_text(self, *arguments: Any, **keywords: Any) -> Text:
        self.texts.append(self.layout_text(*arguments, **keywords))
        return self.texts[-1]

    def add_legend(
        self, entries: Sequence[LegendEntry], heading: Message | str = "", max_width: float = 190
    ) -> None:
        """Adds entries under the drawing, as many to a line as fit."""
        if not entries:
            return
        right = self.width - MARGIN
        x = self._start_legend_line(heading, max_width=right - MARGIN)
        for entry in entries:
            text_width = min(
                right - MARGIN - SYMBOL_WIDTH, self.width if entry.level is None else max_width
            )
            text = self.layout_text(entry.label, 0, 0, max_width=text_width)
            if x + SYMBOL_WIDTH + text.width > right and x > MARGIN:
                x = self._start_legend_line("")
            y = self.bottom - LEGEND_LINE_HEIGHT / 2
            self._legend.append((entry, round(x + SYMBOL_WIDTH / 2 - 1, 1), y, text))
            x += SYMBOL_WIDTH + text.width + 10

    def add_colour_ramp(
        self, heading: Message | str, colours: Sequence[str], low: str, high: str
    ) -> None:
        x = self._start_legend_line(heading, max_width=110)
        y = self.bottom - LEGEND_LINE_HEIGHT / 2
        x += self.add_text(low, x, y).width + 4
        step = min(SWATCH_WIDTH, 150 // len(colours))
        for colour in colours:
            self.paths.append(Path(format_rectangle(x, y - 5, step, 10), "area", colour))
            x += step
        self.add_text(high, x + 4, y)

    def _start_legend_line(self, heading: Message | str, max_width: float = 150) -> float:
        self.bottom += LEGEND_LINE_HEIGHT
        if not heading:
            return MARGIN
        y = self.bottom - LEGEND_LINE_HEIGHT / 2
        return MARGIN + self.add_text(heading, MARGIN, y, css="bold", max_width=max_width).width + 8

    def build_figure(
        self, title: Message, template: str = "acp_figure.svg", **context: Any
    ) -> Figure:
        # Ids must differ between two drawings of one chart on the same page.
        checksum = zlib.crc32(f"{self.name} {self.options.color}".encode(errors="replace"))
        svg = render_template(
            template,
            self.translator,
            canvas=self,
            title=title,
            legend=self._legend,
            height=round(self.bottom + MARGIN),
            prefix=f"acp{checksum:x}",
            shapes=SHAPES,
            format_style=format_style,
            **context,
        )
        return Figure(self.name, title, self.caption, svg)
