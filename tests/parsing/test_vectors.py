"""Embeddings, as float32 BLOBs and as JSON arrays."""

import hashlib
import json

import numpy as np
import pytest
from reading_support import (
    NAMES,
    Table,
    append_columns,
    assert_analyses,
    get_dropped_counts,
    get_excluded_columns,
    make_matrix,
)

ENCODINGS = {"blob": np.ndarray.tobytes, "json": lambda vector: json.dumps(vector.tolist())}


def make_embeddings(rows=50, dimensions=8):
    return np.random.default_rng(0).normal(size=(rows, dimensions)).astype("<f4")


@pytest.mark.parametrize("encode", ENCODINGS.values(), ids=ENCODINGS)
async def test_a_table_as_llm_stores_it(tmp_path, encode):
    vectors = make_embeddings()
    rows = [
        (1, f"doc-{n}", hashlib.md5(bytes([n])).digest(), encode(vector), 1_700_000_000 + 7 * n)
        for n, vector in enumerate(vectors)
    ]
    columns = ["collection_id", "id", "content_hash", "embedding", "updated"]
    definition = f"({', '.join(columns)}, primary key (collection_id, id))"
    table = Table(tmp_path, columns, rows, definition)
    summary = await table.get_summary()
    assert (summary["options"]["vector"], summary["options"]["scale"]) == ("embedding", False)
    assert_analyses(summary, vectors, scale=False)
    assert_analyses(await table.get_summary("_scale=1"), vectors)


@pytest.mark.parametrize("encode", ENCODINGS.values(), ids=ENCODINGS)
async def test_wrong_lengths_are_counted_even_when_they_come_first(tmp_path, encode):
    vectors = make_embeddings(100)
    broken = [None, b"abc", "[1, 2", '["a"]', encode(np.full(8, np.nan, "<f4"))]
    cells = [*map(encode, make_embeddings(35, 4)), *broken, *map(encode, vectors)]
    table = Table(tmp_path, ["name", "v"], [(f"n{n}", cell) for n, cell in enumerate(cells)])
    summary = await table.get_summary()
    assert_analyses(summary, vectors, scale=False)
    assert get_dropped_counts(summary) == {"bad_vector": 40}
    assert summary["rows"]["dropped"][0]["lengths"] == {"4": 35}


async def test_numeric_columns_come_first_unless_the_vector_is_named(tmp_path):
    vectors, matrix = make_embeddings(40), make_matrix()
    table = Table(tmp_path, [*NAMES, "v"], append_columns(matrix, map(np.ndarray.tobytes, vectors)))
    summary = await table.get_summary()
    assert_analyses(summary, matrix)
    assert get_excluded_columns(summary) == {"v": "vector"}
    assert_analyses(await table.get_summary("_vector=v&_sup_column=a"), vectors, scale=False)
    assert (await table.get_error("_vector=a"))["code"] == "not_a_vector"
    assert (await table.get_error("_vector=v&_column=a"))["code"] == "bad_option"


@pytest.mark.parametrize("start", [b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff\xdb", b""])
async def test_images_and_other_bytes_are_not_vectors(tmp_path, start):
    random = np.random.default_rng(0)
    table = Table(
        tmp_path, ["name", "picture"], [("x", start + random.bytes(400)) for _ in "abcde"]
    )
    assert (await table.get_error())["code"] == "too_few_columns"
    assert (await table.get_error("_vector=picture"))["code"] == "not_a_vector"


@pytest.mark.parametrize(
    "encode",
    [
        lambda vector: vector.astype("<f2"),
        lambda vector: vector.view("<u2")[1::2],
        lambda vector: vector.astype("<f8"),
    ],
    ids=["float16", "bfloat16", "float64"],
)
async def test_other_floats_are_not_read_as_float32(tmp_path, encode):
    rows = [("x", encode(vector).tobytes()) for vector in make_embeddings(20, 128)]
    error = await Table(tmp_path, ["name", "e"], rows).get_error("_vector=e")
    assert error["code"] == "not_a_vector"


@pytest.mark.parametrize(
    "alter",
    [lambda v: v.astype("<f2"), np.sign, lambda v: (v * 40).round(), lambda v: 1013 + v / 50],
    ids=["once float16", "binary", "whole", "nearly constant"],
)
async def test_float32_with_few_digits_is_still_a_vector(tmp_path, alter):
    vectors = alter(make_embeddings(200, 128)).astype("<f4")
    table = Table(tmp_path, ["name", "e"], [("x", vector.tobytes()) for vector in vectors])
    assert_analyses(await table.get_summary(), vectors, scale=False)


async def test_lists_of_every_length_are_not_vectors(tmp_path):
    rows = [(f"post {n}", json.dumps(list(range(n, n + 2 + n % 5)))) for n in range(40)]
    assert (await Table(tmp_path, ["name", "tags"], rows).get_error())["code"] == "too_few_columns"


async def test_a_dimension_that_never_varies_is_left_out(tmp_path):
    vectors = make_embeddings()
    vectors[:, 2] = 0
    summary = await Table(tmp_path, ["v"], [[vector.tobytes()] for vector in vectors]).get_summary()
    assert_analyses(summary, np.delete(vectors, 2, axis=1), scale=False)
    assert get_excluded_columns(summary) == {"v[2]": "constant"}


async def test_many_vectors_in_several_blocks(tmp_path):
    vectors = make_embeddings(5000, 300) + np.float32(3)
    summary = await Table(tmp_path, ["v"], [[vector.tobytes()] for vector in vectors]).get_summary()
    # Blocks of this size are multiplied in float32.
    assert_analyses(summary, vectors, scale=False, tolerance=1e-6)


async def test_4096_dimensions_and_no_more(tmp_path):
    vectors, longer = make_embeddings(12, 4096), make_embeddings(12, 4097)
    rows = [(v.tobytes(), w.tobytes()) for v, w in zip(vectors, longer, strict=True)]
    table = Table(tmp_path, ["v", "w"], rows)
    actual = [component["eigenvalue"] for component in (await table.get_summary())["components"]]
    centred = vectors.astype(float) - vectors.mean(axis=0, dtype=float)
    assert actual == pytest.approx(
        np.linalg.svd(centred, compute_uv=False)[:11] ** 2 / 12, rel=1e-9
    )
    assert (await table.get_error("_vector=w"))["code"] == "too_many_columns"
