"""Write a database in the present stored format: `python tests/stored/make.py`.

Run it once for each new format. The files of earlier formats stay as they are, since every later
version must open them.
"""

import asyncio
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from saving_support import ROWS
from support import Site, add_table, run_sql

from datasette_acp.persistence.markers import FORMAT


async def main():
    path = Path(__file__).parent / f"format-{FORMAT}.db"
    if path.exists():
        sys.exit(f"{path.name} is already there, and must not change.")
    rows = [[index, *row] for index, row in enumerate(ROWS[:9].tolist(), 1)]
    add_table(path, "sizes", ["id", *"abc"], rows, "(id integer primary key, a, b, c)")
    add_table(path, "wages", ["base", "bonus", "hours"], ROWS[10:16].tolist())
    run_sql(path, "create view picked as select * from sizes where id > 2")
    vectors = [[index, row.astype("<f4").tobytes()] for index, row in enumerate(ROWS[:9], 1)]
    add_table(path, "points", ["id", "v"], vectors, "(id integer primary key, v blob)")
    block = {"allow": {"id": ["root", "payroll"]}}
    private = {"tables": {"wages": block, "picked": block}}
    site = Site(path, config={"databases": {path.stem: private}})
    for url, body in (
        ("sizes/-/pca/save?id__lt=9&_flip=2", {"loadings": True}),
        ("sizes/-/pca/save?id__lt=9&_flip=2", {"table": "sizes_live", "as": "view"}),
        ("wages/-/pca/save", {}),
        ("picked/-/pca/save", {}),
        ("picked/-/pca/save?_sup_row=5", {"table": "picked_aside"}),
        ("points/-/pca/save?_vector=v&_components=2", {"as": "vector"}),
    ):
        response = await site.post(f"/{path.stem}/{url}", {"id": "root"}, json=body)
        assert response.status_code == 201, response.text
    run_sql(path, "drop table wages; vacuum")


asyncio.run(main())
