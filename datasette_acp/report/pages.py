"""The report's pages, as HTML to place in Datasette's frame or in a file of its own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from markupsafe import Markup

from ..analysis.data import Statistic
from ..analysis.result import Analysis
from ..analysis.statistics.row import RowExplanation
from ..errors import AcpError
from ..messages import Message, Translator, _
from ..options import SPECS, Options
from ..rendering import STATIC, render_template
from .form import ROLES, Form
from .methods import format_report_title
from .remedies import list_remedies, reword_for_page
from .sections import axes, formula, groups, outliers, overview, ranking, row, steps, variables
from .urls import UrlBuilder
from .view import Context, ReportView


class PageBody(Markup):
    """A page's HTML, with what its frame shows of the analysis. It is cached as text."""

    method = "pca"
    is_embedding = False

    @classmethod
    def wrap(cls, html: str) -> PageBody:
        """An error or a progress page has no analysis, and gets the defaults."""
        return html if isinstance(html, cls) else cls(html)


@dataclass(frozen=True)
class Section:
    title: Message
    template: str
    list_statistics: Callable[[Analysis], list[Statistic]]
    build_context: Callable[[ReportView], Context]
    # Display options that the page fixes, whatever was requested.
    get_option_overrides: Callable[[Options], dict[str, Any]] = lambda _options: {}
    requires_named_features: bool = False

    def applies_to(self, analysis: Analysis) -> bool:
        return analysis.features.has_named_features or not self.requires_named_features


def _make_section(title: Message, name: str, module: Any, **settings: Any) -> Section:
    return Section(
        title, f"acp_{name}.html", module.list_statistics, module.build_context, **settings
    )


# By path under BASE, in reading order.
SECTIONS = {
    "": _make_section(_("Overview"), "overview", overview),
    "axes": _make_section(_("Axes"), "axes", axes),
    "variables": _make_section(
        _("Variables"), "variables", variables, requires_named_features=True
    ),
    "ranking": _make_section(_("Ranking"), "ranking", ranking),
    "groups": _make_section(
        _("Groups"), "groups", groups, get_option_overrides=groups.get_option_overrides
    ),
    "outliers": _make_section(_("Outliers"), "outliers", outliers),
    "steps": _make_section(_("Steps"), "steps", steps, requires_named_features=True),
    "sql": _make_section(_("SQL"), "sql", formula),
}
STYLESHEETS = ("acp.css", "acp-figures.css")
STANDALONE_SECTIONS = ("", "axes", "variables", "groups", "outliers")


def render_section(view: ReportView, path: str) -> Markup:
    section = SECTIONS[path]
    if not section.applies_to(view.analysis):
        return _render_page(view, "acp_not_applicable.html", f"/{path}", {})
    return _render_page(view, section.template, path and f"/{path}", section.build_context(view))


def render_row(view: ReportView, key: str, explanation: RowExplanation) -> Markup:
    return _render_page(view, "acp_row.html", f"/row/{key}", row.build_context(view, explanation))


def render_selection(view: ReportView, context: Context) -> Markup:
    return _render_page(view, "acp_selection.html", "/selection", context)


def render_error(
    error: AcpError, translator: Translator, urls: UrlBuilder | None, form: Form
) -> Markup:
    return _render_with_form("acp_error.html", translator, urls, error=error, form=form, path="")


def render_standalone(bodies: Mapping[str, str], translator: Translator, name: str) -> str:
    title = format_report_title(PageBody.wrap(bodies[""]).method, name)
    parts = [(SECTIONS[path].title, body) for path, body in bodies.items()]
    style = Markup("".join((STATIC / name).read_text(encoding="utf-8") for name in STYLESHEETS))
    return str(
        render_template("acp_standalone.html", translator, title=title, parts=parts, style=style)
    )


def _render_page(view: ReportView, template: str, path: str, context: Context) -> Markup:
    common = {"analysis": view.analysis, "options": view.options, "path": path, "form": view.form}
    body = _render_with_form(template, view.translator, view.urls, **(common | context))
    page = PageBody(_render_navigation(view, view.urls, path) + body if view.urls else body)
    page.method = view.analysis.features.method
    page.is_embedding = bool(view.analysis.options.vector)
    return page


def _render_navigation(view: ReportView, urls: UrlBuilder, current_path: str) -> Markup:
    has_formula = view.analysis.features.has_named_features and not urls.hide_sql
    tabs = [
        (
            section.title,
            urls.build_url(path := name and f"/{name}", compare=None),
            path == current_path,
        )
        for name, section in SECTIONS.items()
        if section.applies_to(view.analysis) and (has_formula or name != "sql")
    ]
    return render_template(
        "acp_navigation.html",
        view.translator,
        urls=urls,
        tabs=tabs,
        is_overview=not current_path,
        has_save_form=current_path in ("", "/ranking"),
        csv_url=urls.add_extra("rank", "/scores.csv")
        if current_path == "/ranking"
        else view.get_scores_url("csv"),
    )


def _render_with_form(
    template: str, translator: Translator, urls: UrlBuilder | None, **context: Any
) -> Markup:
    context |= {
        "list_remedies": list_remedies,
        "reword": partial(reword_for_page, translator=translator),
    }
    return render_template(template, translator, urls=urls, specs=SPECS, roles=ROLES, **context)
