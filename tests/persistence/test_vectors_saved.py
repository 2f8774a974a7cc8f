"""Reduced vectors, their recall and acp_project(), on real embeddings and real sqlite-vec."""

import html
import json
import re
import shutil
from urllib.parse import parse_qs, urlencode, urlsplit

import numpy as np
import pytest
import sqlite_vec
from click.testing import CliRunner
from datasette.cli import cli
from scipy.spatial.distance import cdist
from support import ROOT, ROOT_ACTOR, Site, add_table, fetch_rows, run_sql

BASE = "/notes/embeddings/-/pca"


@pytest.fixture
def path(tmp_path):
    return shutil.copy(ROOT / "tests" / "embeddings" / "notes.db", tmp_path / "notes.db")


@pytest.fixture
def site(path):
    return Site(path, sqlite_extensions=[sqlite_vec.loadable_path()])


def read_vectors(path, table):
    rows = fetch_rows(path, f"select embedding from {table} order by rowid")
    return np.array([np.frombuffer(row["embedding"], "<f4") for row in rows], float)


def reduce_by_svd(vectors, count):
    centred = vectors - vectors.mean(axis=0)
    return centred @ np.linalg.svd(centred, full_matrices=False)[2][:count].T


def compute_recall(vectors, count):
    before, after = (
        cdist(rows, rows).argsort(axis=1)[:, 1:11]
        for rows in (vectors, reduce_by_svd(vectors, count))
    )
    return np.mean([len(set(a) & set(b)) / 10 for a, b in zip(before, after, strict=True)])


async def save_vectors(site, query, **body):
    body = {"table": "small", "as": "vector", **body}
    response = await site.post(f"{BASE}/save?{query}", ROOT_ACTOR, json=body)
    assert response.status_code == 201, response.text


async def select_rows(site, sql, **params):
    url = f"/notes.json?{urlencode({'sql': sql, '_shape': 'array', **params})}"
    response = await site.get(url, follow_redirects=True)
    assert response.status_code == 200, response.text
    return response.json()


async def test_vectors_are_the_key_and_float32_scores(site, path):
    await save_vectors(site, "_components=16")
    assert list(fetch_rows(path, "select * from small")[0]) == ["collection_id", "id", "embedding"]
    actual, expected = (
        read_vectors(path, "small"),
        reduce_by_svd(read_vectors(path, "embeddings"), 16),
    )
    assert actual == pytest.approx(expected * np.sign((actual * expected).sum(axis=0)), abs=1e-5)


async def test_the_documented_recipe_finds_each_querys_topic(site, path):
    section = (ROOT / "docs" / "sql.md").read_text().split("## Smaller vectors\n")[1]
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", section.split("\n## ")[0], re.DOTALL))
    request, body = blocks["http"].splitlines()
    assert (
        await site.post(request.split()[1], ROOT_ACTOR, json=json.loads(body))
    ).status_code == 201
    topics = {
        row["content"]: json.loads(row["metadata"])["topic"]
        for row in fetch_rows(path, "select content, metadata from embeddings")
    }
    for query in fetch_rows(path, "select * from queries"):
        vector = json.dumps(np.frombuffer(query["embedding"], "<f4").tolist())
        rows = await select_rows(site, blocks["sql"], query=vector)
        assert [topics[row["content"]] for row in rows] == [query["topic"]] * 5


async def test_acp_project_follows_a_refresh(site, path):
    sql = (
        "select max(vec_distance_l2(acp_project('small', embeddings.embedding), small.embedding)) "
        "as error, count(*) as n, acp_project('small', null) as missing "
        "from embeddings join small using (collection_id, id)"
    )
    await save_vectors(site, "_components=8&_flip=2")
    for row_count in (288, 200):
        expected = {"error": pytest.approx(0, abs=1e-5), "n": row_count, "missing": None}
        assert await select_rows(site, sql) == [expected]
        run_sql(path, "delete from embeddings where rowid > 200")
        assert (await site.post("/notes/small/-/pca/refresh", ROOT_ACTOR, json={})).is_success
    assert read_vectors(path, "small").shape == (200, 8)


# Datasette makes sqlite3 log the exception behind each failure.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(
    "arguments", ["'small', '[1, 2]'", "'small', 'text'", "'queries', embedding"]
)
async def test_acp_project_rejects_a_wrong_vector_or_table(site, arguments):
    await save_vectors(site, "_components=8")
    url = f"/notes.json?{urlencode({'sql': f'select acp_project({arguments}) from queries'})}"
    assert (await site.get(url, follow_redirects=True)).status_code == 400


async def test_recall_matches_an_exhaustive_search(site, path):
    vectors = read_vectors(path, "embeddings")
    assert (await site.get_json(f"{BASE}.json?_extra=recall"))["recall"] == [
        {
            "components": count,
            "bytes_per_row": 4 * count,
            "recall_at_10": pytest.approx(compute_recall(vectors, count), abs=1e-3),
        }
        for count in (2, 4, 8, 16, 32, 64, 128, 256)
    ]


async def test_recall_is_complete_at_the_rank_of_a_sampled_table(tmp_path):
    generator = np.random.default_rng(0)
    vectors = generator.integers(-99, 99, (5000, 4)) @ generator.integers(-9, 9, (4, 32))
    rows = [[vector.astype("<f4").tobytes()] for vector in vectors]
    site = Site(add_table(tmp_path / "data.db", "t", ["embedding"], rows))
    recall = (await site.get_json("/data/t/-/pca.json?_extra=recall"))["recall"]
    assert recall[0]["recall_at_10"] < 0.6 and recall[1]["recall_at_10"] == 1


async def test_the_page_shows_sizes_and_defaults_to_vectors(site, path):
    page = (await site.get(BASE, ROOT_ACTOR)).text
    assert '<option value="vector" selected>' in page
    row = re.search(r'_components=32#vector-sizes">32</a>(.*?)</tr>', page, re.DOTALL)[1]
    recall = 100 * compute_recall(read_vectors(path, "embeddings"), 32)
    assert list(map(float, re.findall(r'data-value="(.*?)"', row))) == pytest.approx(
        [128, 100 * 32 / 384, recall], abs=0.1
    )


def test_the_command_saves_vectors(path):
    arguments = [
        "acp",
        str(path),
        "embeddings",
        "--save",
        "small",
        "--as-vector",
        "--components",
        "4",
    ]
    result = CliRunner().invoke(cli, arguments)
    assert result.exit_code == 0, result.output
    assert read_vectors(path, "small").shape == (288, 4)


async def test_the_banner_joins_the_vectors_with_their_source(site, path):
    await save_vectors(site, "_components=4")
    page = (await site.get("/notes/small", ROOT_ACTOR)).text
    url = re.search(r'href="([^"]+)">Join the scores with their source', page)[1]
    (sql,) = parse_qs(urlsplit(html.unescape(url)).query)["sql"]
    rows = fetch_rows(path, sql)
    assert len({row["id"] for row in rows}) == len(rows) == 288
    assert {(len(row["embedding"]), len(row["scores_embedding"])) for row in rows} == {(1536, 16)}


async def test_json_metadata_is_shown_as_text(site):
    for suffix in ("", "/groups?_clusters=3", "/axes"):
        page = html.unescape(re.sub(r"<[^>]+>", " ", (await site.get(BASE + suffix)).text))
        assert "topic = " in page
        assert '{"topic"' not in page, suffix
