"""One invented table of each kind, and seeded combinations of the options that apply to it."""

import json
import random
from dataclasses import dataclass, field

import numpy as np
from support import add_table

from datasette_acp.options import EXTRAS

ROW_COUNT = 48
YEARS = [2019, 2020, 2021, 2022]
AGREEMENT = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
SIZES = ["S", "M", "L"]
MEASURES = ["length", "width", "depth", "mass"]


@dataclass
class Table:
    columns: dict
    variables: list  # numeric, and named as they are after any pivot or transposition
    categories: list = field(default_factory=lambda: ["region"])
    row_names: list = field(default_factory=lambda: ["Site 3", "Site 10"])
    # Each is added to a combination, or not: the options that need this kind of table.
    choices: dict = field(default_factory=dict)
    required: dict = field(default_factory=dict)


def make_measurements(column_count=4, row_count=ROW_COUNT, seed=0):
    """Positive and correlated, one list a column."""
    generator = np.random.default_rng(seed)
    factors = generator.normal(size=(row_count, 2)) @ generator.normal(size=(2, column_count))
    return (30 + 3 * factors + 2 * generator.normal(size=factors.shape)).round(2).T.tolist()


def make_answers(levels, column_count, seed):
    return [
        [levels[rank * len(levels) // ROW_COUNT] for rank in np.argsort(np.argsort(column))]
        for column in make_measurements(column_count, seed=seed)
    ]


def make_common_columns():
    return {
        "name": [f"Site {index}" for index in range(ROW_COUNT)],
        "region": [["north", "south", "east"][index // 4 % 3] for index in range(ROW_COUNT)],
        "households": [index * 7 % 5 + 1 for index in range(ROW_COUNT)],
    }


def make_measure_columns():
    return dict(zip(MEASURES, make_measurements(), strict=True))


def make_clean_table():
    return Table(make_common_columns() | make_measure_columns(), MEASURES)


def make_untidy_table():
    columns = make_common_columns() | make_measure_columns()
    columns["name"][-1] = "Total"
    for name in ["households", *MEASURES]:
        columns[name][-1] = round(sum(columns[name][:-1]), 2)
    columns["region"][-1] = None
    columns["time_taken"] = [f"0:{value:.0f}:07" for value in make_measurements(seed=1)[0]]
    columns["price"] = [f"${value * 100:,.2f}" for value in make_measurements(seed=1)[1]]
    columns["time_taken"][-1] = columns["price"][-1] = None
    columns["mass"] = [f"{value} kg" for value in columns["mass"]]
    columns["width"][5], columns["width"][6] = "NA", f"{columns['width'][6]} p"
    columns["length"][7] = "<25"
    columns["score"] = [-999 if index % 13 == 1 else index * 5 % 11 + 1 for index in range(47)]
    columns["score"].append(None)
    choices = {
        "disable": ["sentinel", "flags", "detection_limits", "summary", "all"],
        "na_value": ["3", "<25"],
        "decimal": ["point"],
    }
    return Table(columns, [*MEASURES, "time_taken", "price"], choices=choices)


def make_survey_table():
    questions = [f"q{number}" for number in range(1, 6)]
    columns = dict(zip(questions, make_answers(AGREEMENT, 5, seed=2), strict=True))
    columns["q2"][4], columns["q3"][9] = "Don't know", None
    columns["size"] = make_answers(SIZES, 1, seed=3)[0]
    choices = {
        "ordinal": [json.dumps(["size", *SIZES]), json.dumps(["q1", *AGREEMENT[::-1]])],
        "disable": ["ordinal", "all"],
        "na_value": ["Neutral"],
        "categorical": [["size"], ["size", "region"]],
    }
    return Table(make_common_columns() | columns, questions, choices=choices)


def make_category_columns():
    names = ["colour", "trim", "roof", "door"]
    columns = dict(zip(names, make_answers(["red", "green", "blue"], 4, seed=4), strict=True))
    columns["trim"][8], columns["roof"][3], columns["door"][11] = None, "pink", ""
    return columns


def make_categorical_table():
    columns = make_category_columns()
    choices = {"categorical": [list(columns), ["colour", "roof"]], "na_value": ["pink"]}
    return Table(make_common_columns() | columns, [], choices=choices)


def make_mixed_table():
    columns = make_measure_columns() | make_category_columns()
    columns["width"][5] = None
    required = {"categorical": ["colour", "trim", "roof"], "column": MEASURES}
    return Table(make_common_columns() | columns, MEASURES, required=required)


def make_panel_table():
    columns = make_common_columns() | make_measure_columns()
    columns["name"] = [f"Site {index // len(YEARS)}" for index in range(ROW_COUNT)]
    columns["year"] = YEARS * (ROW_COUNT // len(YEARS))
    columns["depth"][6] = None
    choices = {
        "time": ["year"],
        "fit_period": [["2019"], ["2020", "2022"]],
        "period": ["2020"],
        "compare": ["Site 3 2021"],
        "categorical": [["region"]],
    }
    return Table(columns, MEASURES, choices=choices)


def make_long_table():
    """The panel, with one row for each of its cells."""
    panel = make_panel_table()
    index_names = ["name", "region", "year"]
    columns = {name: panel.columns[name] * len(MEASURES) for name in index_names}
    columns["indicator"] = [name for name in MEASURES for _ in range(ROW_COUNT)]
    columns["value"] = [value for name in MEASURES for value in panel.columns[name]]
    columns["value"][9] = "NA"
    choices = panel.choices | {"weight": ["mass"], "disable": ["sentinel"]}  # not the pivot
    return Table(columns, MEASURES, choices=choices)


def make_pivoted_table():
    table = make_long_table()
    table.choices["pivot_aggregate"] = ["mean", "sum"]
    table.required = {
        "pivot_index": ["name", "region", "year"],
        "pivot_column": "indicator",
        "pivot_value": "value",
    }
    return table


def make_transposed_table():
    genes = ["actin", "myosin", "keratin", "insulin", "tubulin", "elastin"]
    samples = np.array(make_measurements(len(genes), 16, seed=5)).T.tolist()
    samples[2][1] = None
    columns = {"name": genes} | {f"Site {index}": cells for index, cells in enumerate(samples)}
    return Table(columns, genes, [], choices={"weight": ["elastin"]}, required={"transpose": 1})


def make_vector_table():
    vectors = np.array(make_measurements(12, seed=6), dtype="<f4").T - 30
    cells = [vector.tobytes() for vector in vectors]
    cells[4], cells[5] = None, json.dumps(vectors[5].tolist())
    columns = make_common_columns() | {"embedding": cells}
    return Table(columns, [], choices={"vector": ["embedding"]})


TABLES = {
    "clean": make_clean_table(),
    "untidy": make_untidy_table(),
    "survey": make_survey_table(),
    "categorical": make_categorical_table(),
    "mixed": make_mixed_table(),
    "panel": make_panel_table(),
    "long": make_long_table(),
    "pivoted": make_pivoted_table(),
    "transposed": make_transposed_table(),
    "vectors": make_vector_table(),
}


def add_combination_table(path, kind):
    """The table `t`, whose `id` counts its rows from 1."""
    columns = TABLES[kind].columns
    names = ", ".join(f'"{name}"' for name in columns)
    rows = zip(*columns.values(), strict=True)
    return add_table(path, "t", list(columns), rows, f"(id integer primary key, {names})")


def list_choices(table):
    """The values that may be drawn for each option."""
    variables = table.variables
    choices = {
        "scale": [0, 1],
        "ddof": [1],
        "components": [2, 3, 4, 50],
        "missing": ["mean", "mean", "iterative"],
        "disable": ["all"],
        "group": ["", *table.categories],
        "sup_row": [table.row_names[:1], table.row_names],
        "flip": [[1], [1, 2]],
        "clusters": [3, "auto"],
        "rotate": ["varimax", "promax"],
        "x": [2, 3, "rc1"],
        "y": [1, 3, "rc2"],
        "color": ["cluster", "cos2", "none", *table.categories, *variables[:1]],
        "ellipse": ["confidence", "none"],
        "find": ["site 1", "no such row"],
        "compare": table.row_names,
        "axis": [2],
        "page": [1, 2],
        "lang": ["fr"],
        "viewport": ["-1,-1,1,1", "50,50,60,60"],
        "extra": [list(EXTRAS), ["rank", "bootstrap"], ["quality", "outliers"]],
        "orient": variables[:3] or ["households"],
    }
    if "households" in table.columns:
        choices |= {"weight": ["households"], "sup_column": ["households"]}
    if "transpose" not in table.required:
        choices |= {
            "sup_where": ["name = 'Site 2'", "region = 'east'"],
            "row_label": ["name"],
            "transpose": [0],
        }
    if variables:
        choices |= {
            "column": [variables[:3], variables[::-1]],
            "exclude": variables[-1:],
            "log": variables[:1],
            "log1p": variables[1:3],
        }
    return choices | table.choices


def draw_options(kind, seed):
    table, generator = TABLES[kind], random.Random(f"{kind} {seed}")
    options = {
        name: generator.choice(values)
        for name, values in list_choices(table).items()
        if generator.random() < (0.5 if name in [*table.choices, "extra"] else 0.25)
    }
    return remove_contradictions(options | table.required)


def remove_contradictions(options):
    """Drop the options that another one makes meaningless, so that most examples are analysed."""
    axes = [str(options.get("x", 1)), str(options.get("y", 2))]
    is_rotated = any(axis.startswith("rc") for axis in axes)
    if (
        axes[0][-1] == axes[1][-1]
        or (is_rotated and "rotate" not in options)
        or (is_rotated and options.get("components") == 2)
    ):
        options.pop("x", None), options.pop("y", None)
    if options.get("color") == "cluster" and "clusters" not in options:
        del options["color"]
    if "na_value" in options:
        options.pop("compare", None)  # that row may be dropped
    if "weight" in options:
        options.pop("sup_column", None)
    return options
