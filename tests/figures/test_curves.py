"""Loadings of ordered variables, drawn as curves."""

import numpy as np
import pytest
from support import Site, add_table
from svg_reading import ParsedSvg, parse_numbers

BASE = "/data/t/-/pca"
GENERATOR = np.random.default_rng(0)
NOISE = GENERATOR.normal(size=(40, 12))
SMOOTH = GENERATOR.normal(size=(40, 3)) @ np.cos(np.outer([0, 1, 2], np.linspace(0, 3, 12)))


def make_site(tmp_path, names, values):
    return Site(add_table(tmp_path / "data.db", "t", names, values.tolist()))


async def test_curves_follow_the_order_of_the_names(tmp_path):
    wavelengths = np.array([1000, 400, 410, 450, 500, 520, 600, 700, 750, 800, 900, 950])
    site = make_site(tmp_path, [f"{number} nm" for number in wavelengths], NOISE)
    figure, order = ParsedSvg(await site.get(f"{BASE}/loadings.svg")), np.argsort(wavelengths)
    vectors = np.linalg.eigh(np.corrcoef(NOISE.T))[1][order, ::-1][:, :3]
    for curve, vector in zip(figure.find_by_class("line"), vectors.T, strict=True):
        xs, ys = parse_numbers(curve.get("d")).reshape(-1, 2).T
        assert np.corrcoef(xs, wavelengths[order])[0, 1] == pytest.approx(1)
        assert np.corrcoef(-ys, vector * np.sign(vector.sum()))[0, 1] == pytest.approx(1)


@pytest.mark.parametrize(
    ("names", "values", "is_ordered"),
    [
        ([f"{year} [YR{year}]" for year in range(2000, 2012)], NOISE, True),
        ([str(year) for year in range(2000, 2012)], NOISE, True),
        ([f"{hour}:30" for hour in range(12)], NOISE, True),
        ([f"2020-{month:02}" for month in range(1, 13)], NOISE, True),
        (["Jan", "Feb", "Mar", "Apr", "May", "June"], NOISE[:, :6], True),
        ([f"x{number}" for number in range(12)], SMOOTH + NOISE / 20, True),
        ([f"Q{number}" for number in range(12)], NOISE, False),
        ([f"Q{number}" for number in range(12)], NOISE / 5 + SMOOTH[:, :1], False),
        (list("abcdefghijkl"), SMOOTH, False),
    ],
)
async def test_overview_draws_curves_only_for_ordered_names(tmp_path, names, values, is_ordered):
    site = make_site(tmp_path, names, values)
    assert ("Loadings as curves" in (await site.get(BASE)).text) == is_ordered
    assert (await site.get(f"{BASE}/loadings.svg")).status_code == (200 if is_ordered else 400)
