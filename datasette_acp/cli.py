"""The `acp` command of both `datasette` and `sqlite-utils`.

Every invocation of either program imports this module, so slow imports are lazy.
"""

import atexit
import gc
import sqlite3
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import click

from .errors import AcpError
from .messages import LANGUAGES, Translator, _, get_translator, ngettext
from .progress import Progress
lazy from .analysis.session import AnalysisSession
lazy from .api import UNLIMITED, make_local_source
lazy from .execution import tasks
lazy from .options import SPECS, Options
lazy from .options.arguments import parse_options
lazy from .persistence import store
lazy from .persistence.record import Origin
lazy from .persistence.save_options import SaveOptions
lazy from .report.flags import format_flag
lazy from .report.remedies import format_for_terminal
lazy from .report.text import escape_control_characters
lazy from .scan.pool import WorkerPool
lazy from .sources.source import Database
lazy from .sqlite.connection import Connection, decode_lossy, make_file_uri
lazy from .sqlite.errors import translate_error, translate_errors

BAR_STEPS = 1000


def register_command(cli: click.Group) -> None:
    parameters = [
        click.Argument(["database"]),
        click.Argument(["table"], required=False),
        click.Option(["--sql"], help="Analyse this query instead of a table"),
        click.Option(["--where"], default="", help="Keep the rows that meet this SQL condition"),
        click.Option(["--json"], is_flag=True, help="Print the summary as JSON"),
        click.Option(["--csv"], is_flag=True, help="Print every score row as CSV"),
        click.Option(["--html"], metavar="FILE", help="Write a self-contained report"),
        click.Option(["--save"], metavar="NAME", help="Save the scores in the database"),
        click.Option(["--view"], is_flag=True, help="With --save: a live view, not a table"),
        click.Option(["--as-vector"], is_flag=True, help="With --save: one float32 BLOB a row"),
        click.Option(["--replace"], is_flag=True, help="With --save: replace earlier scores"),
        click.Option(["--loadings"], is_flag=True, help="With --save: also NAME_loadings"),
    ]
    help_text = "Principal component analysis of a table, view or query."
    cli.add_command(_LazyCommand("acp", callback=_run_command, params=parameters, help=help_text))


class _LazyCommand(click.Command):
    """Adds the analysis options on first use, so that other commands do not import them."""

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        self.params += [option for option in _make_options().values() if option not in self.params]
        return super().get_params(ctx)


@cache
def _make_options() -> dict[str, click.Option]:
    # Values stay text, so that the parser of URL options reads and validates them.
    return {
        name: click.Option(
            [format_flag(name)],
            multiple=spec.repeats,
            metavar="|".join(spec.kind.choices) or "VALUE",
            help=f"{spec.help}{' (repeats)' if spec.repeats else ''}",
        )
        for name, spec in SPECS.items()
        if name != "compare"  # it belongs to a row's page, which has no command
    }


def _run_command(**arguments: Any) -> None:
    # Collecting the imported modules at exit would take a tenth of a small command's time.
    atexit.register(gc.freeze)
    options = {name: arguments.pop(name) or None for name in _make_options()}
    try:
        Command(**arguments).run(options)
    except AcpError as error:
        translator = get_translator(options["lang"] if options["lang"] in LANGUAGES else "en")
        lines = format_for_terminal(error.message, error.remedies, translator)
        raise click.ClickException("\n".join(map(escape_control_characters, lines))) from None


@dataclass(frozen=True)
class Command:
    database: str
    table: str | None
    sql: str | None
    where: str
    json: bool
    csv: bool
    html: str | None
    save: str | None
    view: bool
    as_vector: bool
    replace: bool
    loadings: bool

    def run(self, arguments: Mapping[str, Any]) -> None:
        self._validate_arguments()
        options = parse_options(arguments)
        translator = get_translator(options.lang or "en")
        if self.json:
            task = tasks.SummaryTask(translator, Path(self.database).stem, self.table)
            click.echo(self._run_task(options, task))
        elif self.csv:
            self._print_csv(options)
        elif self.html is not None:
            self._write_report(Path(self.html), options, translator)
        elif self.save is not None:
            self._save_scores(self.save, options, translator)
        else:
            click.echo(self._run_task(options, tasks.TextTask(translator)))

    def _validate_arguments(self) -> None:
        if sum([self.json, self.csv, self.html is not None, self.save is not None]) > 1:
            raise AcpError("bad_option", _("Choose one of --json, --csv, --html and --save."))
        if self.save is None and (self.view or self.as_vector or self.replace or self.loadings):
            message = _("--view, --as-vector, --replace and --loadings need --save NAME.")
            raise AcpError("bad_option", message)
        if self.view and self.as_vector:
            raise AcpError("bad_option", _("Choose one of --view and --as-vector."))
        if self.sql is not None and self.where:
            raise AcpError("bad_option", _("With --sql, put the condition in the query itself."))
        if not Path(self.database).is_file():
            raise AcpError("not_found", _("There is no file called {path:q}.", path=self.database))

    def _open_connection(self, mode: str = "ro") -> Connection:
        try:
            connection = sqlite3.connect(make_file_uri(self.database, f"mode={mode}"), uri=True)
        except sqlite3.Error as error:
            raise translate_error(error) from error
        connection.text_factory = decode_lossy
        return connection

    def _run_task[T](self, options: Options, task: tasks.Task[T]) -> T:
        source = make_local_source(self.table, self.sql, self.where, {}, options)
        with ExitStack() as stack:
            database = Database(
                lambda: stack.enter_context(closing(self._open_connection())),
                self.database,
                make_file_uri(self.database, "mode=ro"),
            )
            stack.enter_context(
                (_ProgressBar(stack) if sys.stderr.isatty() else Progress()).track_job()
            )
            session = AnalysisSession(database, source, UNLIMITED, WorkerPool(UNLIMITED.workers))
            return session.run(options, task, task.to_save)

    def _print_csv(self, options: Options) -> None:
        # A write to the database restarts the analysis, so rows are printed only at the end.
        file = self._run_task(options, tasks.CsvTask(max_bytes=None))
        sys.stdout.buffer.writelines(file.iter_chunks())

    def _write_report(self, path: Path, options: Options, translator: Translator) -> None:
        title = self.table or Path(self.database).stem
        if path.exists() and path.samefile(self.database):
            raise AcpError(
                "bad_option", _("--html names the database itself. Choose another file.")
            )
        report = self._run_task(options, tasks.StandaloneReportTask(translator, title))
        with _translate_write_errors(path):
            path.write_text(report, encoding="utf-8")

    def _save_scores(self, name: str, options: Options, translator: Translator) -> None:
        kind = "view" if self.view else "vector" if self.as_vector else "table"
        save_options = SaveOptions(
            name,
            kind,
            self.replace,
            self.loadings,
        )
        origin = Origin("table", self.table or "", [("_where", self.where)] if self.where else [])
        if self.sql is not None:
            origin = Origin("sql", self.sql)
        with closing(self._open_connection("rw")) as connection:
            with translate_errors(connection):
                store.check_target(connection, origin, save_options)
            plan = self._run_task(options, tasks.SaveTask(origin, save_options))
            saved = store.write_plan(connection, plan)
        message = ngettext(
            "Saved {count} row of scores as {name:q}.",
            "Saved {count} rows of scores as {name:q}.",
            saved.row_count,
            name=saved.name,
        )
        click.echo(translator.translate(message))


@contextmanager
def _translate_write_errors(path: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = _("Could not write to {path:q}: {why}.", path=str(path), why=error.strerror)
        raise AcpError("cannot_write", message) from error


class _ProgressBar(Progress):
    """Appears once a scan has more than one block to read."""

    def __init__(self, stack: ExitStack) -> None:
        super().__init__()
        self._stack = stack
        self._bar: Any = None

    def advance(self, rows_read: int, fraction: float) -> None:
        super().advance(rows_read, fraction)
        if self._bar is None and fraction < 1:
            bar = click.progressbar(length=BAR_STEPS, file=sys.stderr)
            self._bar = self._stack.enter_context(bar)
        if self._bar is not None:
            self._bar.update(round(fraction * BAR_STEPS) - self._bar.pos)
