"""Rebuild demo.db from CSV files. Their credits are in demo.json."""

import csv
import sqlite3
from contextlib import closing
from pathlib import Path

ROOT = Path(__file__).parent.parent
HEIGHTS_AND_WEIGHTS = [(160, 55), (170, 65), (172, 68), (180, 80), (175, 75), (158, 50)]
# FactoMineR's own names include both How and how, which SQLite cannot distinguish.
TEA_COLUMNS = """
    breakfast tea_time evening lunch dinner always home work tearoom friends restaurant pub
    variety taken_with sugar form bought_at price
""".split()  # noqa: SIM905


def read_reference(name):
    return read_csv(ROOT / "tests" / "reference" / f"{name}.csv")


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        columns, *rows = csv.reader(file)
    return columns, [[cell or None for cell in row] for row in rows]


def infer_column_type(cells):
    for declared, parse in (("integer", int), ("real", float)):
        try:
            for cell in filter(None, cells):
                parse(cell)
        except ValueError:
            continue
        return declared
    return "text"


def add_table(connection, table, columns, rows):
    types = map(infer_column_type, zip(*rows, strict=True))
    declared = ", ".join(f'"{name}" {kind}' for name, kind in zip(columns, types, strict=True))
    connection.execute(f"create table {table} (id integer primary key, {declared})")
    connection.executemany(f"insert into {table} values (null{', ?' * len(columns)})", rows)


def build_demo(path):
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as connection, connection:
        add_table(connection, "penguins", *read_reference("penguins"))
        add_table(connection, "decathlon", *read_reference("decathlon"))
        add_table(connection, "gapminder", *read_csv(ROOT / "scripts" / "gapminder.csv"))
        add_table(connection, "tea", TEA_COLUMNS, read_reference("mixed/tea_mca")[1])
        add_table(connection, "height_weight", ["height_cm", "weight_kg"], HEIGHTS_AND_WEIGHTS)


if __name__ == "__main__":
    build_demo(ROOT / "demo.db")
