"""Run the chosen sections, and print their tables in Markdown."""

import argparse
import compileall
import os
import platform
import re
import sqlite3
import sys
import time
import traceback
from importlib.metadata import version
from pathlib import Path

import psutil

import datasette_acp

from . import features, interfaces, load, mca, pages, pivot, resources, summary
from .measure import RunOptions
from .peers import get_connectorx_version

SECTIONS = {
    "summary": summary.run_section,
    "pages": pages.run_section,
    "memory": resources.measure_memory,
    "startup": resources.measure_startup,
    "features": features.run_section,
    "mca": mca.run_section,
    "pivot": pivot.run_section,
    "interfaces": interfaces.run_section,
    "load": load.run_section,
}
SUMMARY_SHAPES = [*summary.TARGETS, "tiny", "small", "view", "huge"]
PACKAGES = ["datasette", "numpy", "pandas", "scikit-learn", "prince", "adbc-driver-sqlite"]


def describe_hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{model[1] if model else platform.machine()}, {os.process_cpu_count()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GB; Python {platform.python_version()}, "
        f"SQLite {sqlite3.sqlite_version}, "
        + ", ".join(f"{p} {version(p)}" for p in PACKAGES)
        + f", connectorx {get_connectorx_version()} (on Python 3.14)"
    )


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; default all")
    parser.add_argument(
        "--scale", type=float, default=1, help="shrink the large tables and the load test: 0.02"
    )
    parser.add_argument(
        "--shape",
        action="append",
        choices=SUMMARY_SHAPES,
        help="shapes for the summary section; huge (10M rows) also applies to memory",
    )
    parser.add_argument(
        "--all-peers", action="store_true", help="also try the slow peers, pandas and prince"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"there is no section called {unknown.pop()}")
    options = RunOptions(
        arguments.scale, tuple(arguments.shape or summary.TARGETS), arguments.all_peers
    )
    # As pip does on installing, which an editable checkout may lack.
    compileall.compile_dir(Path(datasette_acp.__file__).parent, quiet=1)
    started = time.monotonic()
    print(f"{describe_hardware()}. Scale {options.scale:g}.")
    print("Times are medians unless stated, with files in the page cache.")
    failed_sections = []
    for name in arguments.sections or SECTIONS:
        try:
            SECTIONS[name](options)
        except Exception:  # the other sections are still worth their time
            traceback.print_exc()
            failed_sections.append(name)
    print(f"\nThe run took {(time.monotonic() - started) / 60:.1f} minutes.")
    if failed_sections:
        sys.exit(f"These sections failed: {', '.join(failed_sections)}.")


if __name__ == "__main__":
    main()
