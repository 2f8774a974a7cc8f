"""Invented surveys, and FAMD and MCA by one SVD of the whole indicator matrix."""

import csv

import numpy as np
from method_support import Report, assert_close, stack_axes
from support import REFERENCE, Site, add_table

COLOURS = np.array(["red", "green", "blue"], dtype=object)


def make_survey(row_count=200, column_count=6, seed=0):
    """By column. Two latent traits drive three-level answers."""
    random = np.random.default_rng(seed)
    traits = random.standard_normal((2, row_count))
    return {
        f"choice_{'abcdefghijklmnopqrstuvwxyz'[index]}": COLOURS[
            np.digitize(traits[index % 2] + 0.7 * random.standard_normal(row_count), [-0.5, 0.5])
        ]
        for index in range(column_count)
    }


def make_report(directory, columns, site_arguments=None, **options):
    """The report of a new table `t`, whose `id` counts its rows from 1."""
    rows = zip(*(np.asarray(each, dtype=object).tolist() for each in columns.values()), strict=True)
    names = ", ".join(f'"{name}"' for name in columns)
    definition = f"(id integer primary key, {names})"
    path = add_table(directory / "data.db", "t", list(columns), rows, definition)
    return Report(Site(path, **site_arguments or {}), "t", **options)


def read_mixed_reference(name):
    with open(REFERENCE / "mixed" / f"{name}.csv", newline="", encoding="utf-8") as file:
        names, *rows = csv.reader(file)
    return dict(zip(names, zip(*rows, strict=True), strict=True))


def solve_mixed(categorical, numeric=(), weights=None, fitted=slice(None)):
    """Eigenvalues, and every row's scores. A level that no fitted row has adds zero."""
    weights = np.ones(len(next(iter(categorical)))) if weights is None else weights
    shares = weights[fitted] / weights[fitted].sum()
    features = []
    for column in numeric:
        centred = column - shares @ column[fitted]
        features.append(centred / np.sqrt(shares @ centred[fitted] ** 2))
    for column in categorical:
        levels = set(column[fitted])
        is_seen = np.array([value in levels for value in column])
        for level in levels:
            indicator = np.array([value == level for value in column])
            share = shares @ indicator[fitted]
            divisor = share * (1 if len(numeric) else len(categorical))
            features.append(is_seen * (indicator - share) / np.sqrt(divisor))
    matrix = np.column_stack(features)
    weighted = matrix[fitted] * np.sqrt(shares)[:, None]
    _, singular, vectors = np.linalg.svd(weighted, full_matrices=False)
    return singular[singular > 1e-7] ** 2, matrix @ vectors.T


def assert_scores(rows, expected, axis_count=3):
    """After aligning the sign of each axis. Returns the signs."""
    actual, expected = stack_axes(rows, "pc{}", axis_count), np.array(expected)[:, :axis_count]
    signs = np.sign((actual * expected).sum(axis=0))
    assert_close(actual * signs, expected)
    return signs
