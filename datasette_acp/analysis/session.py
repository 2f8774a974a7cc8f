"""One source, read once, and the analyses fitted on it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from cachetools import LRUCache

from ..decomposition.truncated import is_wide
from ..errors import AcpError
from ..options import Options
from ..profiling.colour_columns import get_representative_sample, is_read_as_levels
from ..profiling.reader import FindStore, TableReader
from ..progress import Cost
from ..scan.column_store import ColumnStore
from ..scan.pool import WorkerPool
from ..settings import Settings
from ..sources.dataset import Dataset
from ..sources.determinism import is_deterministic
from ..sources.rows import SourceChanged
from ..sources.source import Database, Source
from .builder import build_analysis
from .data import FittedData
from .statistics.viewport import measure_point_store
from .truncation import count_required_axes

CACHED_FITS = 4
ANY_AXIS_COUNT = 0  # in the cache key of a fit that is never truncated


class AnalysisSession:
    """Sole owner of the connection, the column store and the fits. It is not thread-safe."""

    def __init__(
        self,
        database: Database,
        source: Source,
        settings: Settings,
        workers: WorkerPool | None = None,
        find_unfiltered_store: FindStore = lambda: None,
    ) -> None:
        self._find_unfiltered_store = find_unfiltered_store
        self._database, self._source = database, source
        self._settings, self._workers = settings, workers
        self._reader: TableReader | None = None
        self._is_deterministic: bool | None = None
        self._fits: LRUCache[tuple[Options, bool, int | None], FittedData] = LRUCache(CACHED_FITS)

    def run[T](self, options: Options, task: Callable[[FittedData], T], to_save: bool = False) -> T:
        """Fit, then call `task`. Both see one state of the database."""
        if self._reader and self._reader.dataset.has_changed():
            self._reader = None
        with suppress(SourceChanged):
            return self._run_once(options, task, to_save)
        self._open_reader(has_concurrent_writer=True)
        return self._run_once(options, task, to_save)

    def _run_once[T](self, options: Options, task: Callable[[FittedData], T], to_save: bool) -> T:
        reader = self._reader or self._open_reader(has_concurrent_writer=False)
        try:
            result = task(replace(self._get_fit(reader, options, to_save), options=options))
        except Exception as error:
            if not isinstance(error, AcpError) or error.status == 400:
                reader.dataset.require_unchanged()  # a write during the read may be the cause
            raise
        reader.dataset.require_unchanged()
        return result

    def _open_reader(self, has_concurrent_writer: bool) -> TableReader:
        self._reader = None
        self._fits.clear()
        dataset = Dataset(
            self._database, self._source, self._settings.max_cells, has_concurrent_writer
        )
        self._reader = TableReader(
            dataset, self._settings, self._workers, self._find_unfiltered_store
        )
        return self._reader

    def _get_fit(self, reader: TableReader, options: Options, to_save: bool) -> FittedData:
        # These results change with the axis count, so a save must keep the count of the report.
        if options.rotate or options.clusters or "outliers" in options.extra:
            to_save = False
        key = (options.drop_display_options(), to_save, count_required_axes(options, to_save))
        shared_key = (*key[:2], ANY_AXIS_COUNT)
        self._drop_outdated_fits(reader)
        data = self._fits.get(shared_key) or self._fits.get(key) or build_analysis(reader, *key)
        if not is_wide(data.analysis.row_counts.used, len(data.analysis.variables)):
            key = shared_key
        self._drop_outdated_fits(reader)
        self._fits[key] = data
        if extended := _add_colour_column(data, options):
            return self._get_fit(reader, extended, to_save)
        return data

    def _drop_outdated_fits(self, reader: TableReader) -> None:
        """They would keep a replaced column store's file open."""
        live = set(map(id, reader.column_stores))
        if any(id(fit.column_store) not in live for fit in self._fits.values()):
            self._fits.clear()

    def get_current_store(self) -> ColumnStore | None:
        """The column store, if it was read in place and the database has not changed since."""
        reader = self._reader
        if reader is None or not reader.dataset.in_place or reader.dataset.has_changed():
            return None
        return reader.column_store

    def is_deterministic(self) -> bool:
        """Whether an unchanged database would give the same rows again. False before any read."""
        if self._reader and self._is_deterministic is None:
            dataset, source = self._reader.dataset, self._source
            is_plain = dataset.schema.kind == "table" and source.plain_where and not source.mark
            self._is_deterministic = is_plain or is_deterministic(dataset.connection, source)
        return bool(self._reader and self._is_deterministic)

    @property
    def size(self) -> Cost:
        """Roughly the bytes held."""
        if self._reader is None:
            return Cost()
        models = sum(
            fit.model.moments.second_moments.nbytes + 2 * fit.model.eigenvectors.nbytes
            for fit in self._fits.values()
        )
        stores = sum(store.size for store in self._reader.column_stores)
        points = sum(map(measure_point_store, self._fits.values()))
        return Cost(memory=models, disk=self._reader.size + stores + points)


def _add_colour_column(data: FittedData, options: Options) -> Options | None:
    """Options that add the `_color` column as a supplementary one, if it has no role yet."""
    name, fitted = options.color, data.analysis.options
    if name is None or name in (
        *fitted.column,
        *fitted.categorical,
        *fitted.sup_column,
        *data.analysis.groups,
    ):
        return None
    if name in ("cos2", "cluster", "none") and name not in data.analysis.schema.types:
        return None
    data.analysis.schema.require_columns([name])
    if is_read_as_levels(get_representative_sample(data.selection.scan_result, name)):
        return replace(options, group=(*data.analysis.groups, name))
    return replace(options, sup_column=(*options.sup_column, name))
