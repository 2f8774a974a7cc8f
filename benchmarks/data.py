"""The shapes, generated once into benchmarks/data/: five latent factors, plus noise."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

DATA_DIRECTORY = Path(__file__).parent / "data"
FACTORS = (5, 4, 3, 2.2, 1.6)
MEAN = 100  # far enough from zero for any column to serve as a weight
CHUNK_CELLS = 2_000_000
LARGE_CELLS = 1_000_000


@dataclass(frozen=True)
class Shape:
    rows: int
    width: int
    cells: str = "real"  # or text, missing, sentinel, vector, category, long
    relation: str = "t"  # or the view v
    where: str = "1"
    filters: str = ""  # the query string that selects the rows of `where`
    note: str = ""
    directory: Path = DATA_DIRECTORY

    @property
    def title(self) -> str:
        return f"{self.rows:,} × {self.width}{self.note}"

    @property
    def columns(self) -> list[str]:
        return ["embedding"] if self.cells == "vector" else [f"x{n + 1}" for n in range(self.width)]

    @property
    def path(self) -> Path:
        return self.directory / f"{self.cells}_{self.rows}_{self.width}.db"

    @property
    def page(self) -> str:
        return f"/{self.path.stem}/{self.relation}"

    def build_url(self, suffix: str = "", query: str = "") -> str:
        parts = filter(None, [self.filters, query])
        return f"{self.page}/-/pca{suffix}?{'&'.join(parts)}".rstrip("?")


HALF = f"x1>{MEAN}"
SHAPES = {
    "tiny": Shape(150, 4),
    "small": Shape(10_000, 10),
    "tall": Shape(700_000, 24),
    "wide": Shape(40_000, 250),
    "text": Shape(300_000, 16, "text", note=", all TEXT"),
    "missing": Shape(700_000, 24, "missing", note=", 1% missing, a category"),
    "where": Shape(
        700_000, 24, where=HALF, filters=f"_where={HALF}", note=" with `_where` keeping half"
    ),
    "view": Shape(700_000, 24, relation="v", note=", through a view"),
    "vectors": Shape(80_000, 512, "vector", note=" float32 vectors"),
    "long_vectors": Shape(10_000, 2560, "vector", note=" float32 vectors"),
    "huge": Shape(10_000_000, 20),
    "sentinels": Shape(700_000, 24, "sentinel", note=", with -999 for missing values"),
    "categories": Shape(500_000, 20, "category", note=" categories of 5 levels"),
    "long": Shape(250_000, 20, "long", note=" as site, indicator and value"),
}
LEVELS = np.array(["north", "south", "east", "west", "centre"])


def prepare_shape(name: str, scale: float) -> Shape:
    """The shape at this scale, with its file on disk and in the page cache."""
    shape = SHAPES[name]
    if shape.rows * shape.width >= LARGE_CELLS:
        shape = replace(shape, rows=max(round(shape.rows * scale), 1000))
    if not shape.path.exists():
        _generate_table(shape)
    with shape.path.open("rb") as file:
        while file.read(2**24):
            pass
    return shape


@contextmanager
def copy_shape(shape: Shape) -> Iterator[Shape]:
    """A copy to save scores into."""
    with TemporaryDirectory(dir=DATA_DIRECTORY) as directory:
        shutil.copy(shape.path, directory)
        yield replace(shape, directory=Path(directory))


def _generate_table(shape: Shape) -> None:
    DATA_DIRECTORY.mkdir(exist_ok=True)
    partial = shape.path.with_suffix(".partial")
    partial.unlink(missing_ok=True)
    declared = {"text": "text", "category": "text", "vector": "blob"}.get(shape.cells, "real")
    columns = [f"{name} {declared}" for name in shape.columns]
    columns += ["kind text"] if shape.cells == "missing" else []
    if shape.cells == "long":
        columns = ["site text", "indicator text", "value real"]
    key = "" if shape.cells == "long" else "id integer primary key, "
    with closing(sqlite3.connect(partial)) as connection, connection:
        connection.execute("pragma journal_mode = off")
        connection.execute(f"create table t ({key}{', '.join(columns)})")
        connection.execute("create view v as select * from t")
        placeholders = ", ".join(["null"] * bool(key) + ["?"] * len(columns))
        for rows in _iter_chunks(shape):
            connection.executemany(f"insert into t values ({placeholders})", rows)
    partial.rename(shape.path)


def _iter_chunks(shape: Shape) -> Iterator[list[Any]]:
    random = np.random.default_rng(0)
    mixing = random.standard_normal((len(FACTORS), shape.width)) * np.array(FACTORS)[:, None] / 2
    step = CHUNK_CELLS // shape.width
    for start in range(0, shape.rows, step):
        factors = random.standard_normal((min(step, shape.rows - start), len(FACTORS)))
        values = factors @ mixing + random.standard_normal((len(factors), shape.width))
        if shape.cells == "vector":
            yield [(vector.tobytes(),) for vector in values.astype("<f4")]
        elif shape.cells == "category":
            yield LEVELS[np.digitize(values / values.std(axis=0), [-1, -0.3, 0.3, 1])].tolist()
        elif shape.cells == "long":
            yield [
                (f"site {site}", f"indicator {indicator}", value)
                for site, row in enumerate((values + MEAN).tolist(), start)
                for indicator, value in enumerate(row)
            ]
        elif shape.cells == "sentinel":
            values[:, :3][random.random((len(values), 3)) < 0.01] = -999 - MEAN
            yield (values + MEAN).tolist()
        elif shape.cells == "missing":
            values[random.random(values.shape) < 0.01] = np.nan  # SQLite stores NaN as NULL
            kinds = np.array(list("abcde"))[np.digitize(factors[:, 0], [-1, 0, 1, 3])].tolist()
            yield [[*row, kind] for row, kind in zip((values + MEAN).tolist(), kinds, strict=True)]
        else:
            # A TEXT column converts each number to text.
            yield ((values + MEAN).round(4) if shape.cells == "text" else values + MEAN).tolist()
