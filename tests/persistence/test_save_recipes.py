"""The recipes of docs/sql.md, run as they are printed."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from saving_support import compute_svd_scores
from support import IS_V1, ROOT, ROOT_ACTOR, Site, fetch_rows, run_server

MEASURES = "bill_length_mm, bill_depth_mm, flipper_length_mm, body_mass_g"


@pytest.fixture
def demo(tmp_path):
    return shutil.copy(ROOT / "demo.db", tmp_path / "demo.db")


def read_code_blocks(title):
    section = (ROOT / "docs" / "sql.md").read_text().split(f"### {title}\n")[1].split("\n##")[0]
    return dict(re.findall(r"```(\w+)\n(.*?)```", section, re.DOTALL))


async def run_recipe(demo, title):
    recipe = read_code_blocks(title)
    request, body = recipe["http"].splitlines()
    response = await Site(demo).post(request.split()[1], ROOT_ACTOR, json=json.loads(body))
    assert response.status_code == 201, response.text
    return fetch_rows(demo, recipe["sql"])


def fetch_measures(demo, where="1"):
    sql = f"select {MEASURES} from penguins where body_mass_g and {where}"
    return np.array([list(row.values()) for row in fetch_rows(demo, sql)])


async def test_join_and_rank(demo):
    ranked = await run_recipe(demo, "Join and rank by PC1")
    pc1 = compute_svd_scores(fetch_measures(demo))[:, 0]
    assert [row["pc1"] for row in ranked] == pytest.approx(sorted(pc1, reverse=True)[:5])
    assert {row["species"] for row in ranked} == {"Gentoo"}


async def test_fit_on_one_year_and_project_the_next(demo):
    years = await run_recipe(demo, "Fit on one year and project the next")
    fitted = fetch_measures(demo, "year = 2007")
    centre = fitted.mean(axis=0)
    weights = np.linalg.lstsq(fitted - centre, compute_svd_scores(fitted)[:, 0], rcond=None)[0]
    for row, year in zip(years, (2007, 2008, 2009), strict=True):
        pc1 = (fetch_measures(demo, f"year = {year}").mean(axis=0) - centre) @ weights
        assert row == pytest.approx(
            {"year": year, "pc1": pc1, "projected": int(year > 2007)}, abs=1e-9
        )


@pytest.mark.skipif(not (IS_V1 and shutil.which("curl")), reason="needs Datasette 1.0 and curl")
def test_curl_with_a_token(demo, tmp_path):
    programs = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = {**os.environ, "DATASETTE_SECRET": "test", "PATH": programs, "no_proxy": "127.0.0.1"}
    with run_server(tmp_path, demo, "--root", env=env) as server:
        script = read_code_blocks("Save with curl and a token")["sh"]
        script = script.replace("http://127.0.0.1:8001", server.url)
        result = subprocess.run(["sh", "-c", script], env=env, capture_output=True, check=True)
    assert json.loads(result.stdout)["rows"] == len(fetch_measures(demo, "species = 'Gentoo'"))
    assert len(fetch_rows(demo, "select * from gentoo_pca_loadings")) == 4
