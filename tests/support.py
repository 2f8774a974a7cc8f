"""Real databases, a real Datasette and a real server, the same way on both versions."""

import csv
import html
import json
import re
import socket
import sqlite3
import subprocess
import sys
import time
import urllib.request
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from datasette.app import Datasette
from sqlite_utils.db import quote_identifier

ROOT = Path(__file__).parent.parent
REFERENCE = ROOT / "tests" / "reference"
IS_V1 = hasattr(Datasette, "allowed")
ROOT_ACTOR = {"id": "root"}


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def fetch_rows(path, sql, params=()):
    """Rows as dicts, through a plain connection."""
    with closing(sqlite3.connect(path)) as connection:
        connection.row_factory = sqlite3.Row
        return [dict(row) for row in connection.execute(sql, params)]


def add_table(path, table, columns, rows, definition=None):
    """Untyped columns keep each cell as it is given, unless `definition` says otherwise."""
    names = ", ".join(map(quote_identifier, columns))
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(f"create table {quote_identifier(table)} {definition or f'({names})'}")
        placeholders = ", ".join("?" * len(columns))
        connection.executemany(
            f"insert into {quote_identifier(table)} ({names}) values ({placeholders})", rows
        )
    return path


def add_reference(path, name, as_text=False):
    """A reference CSV as a keyless table, whose rowid is the CSV's row number."""
    with open(REFERENCE / f"{name}.csv", newline="", encoding="utf-8") as file:
        columns, *rows = csv.reader(file)
    declared = ", ".join(
        f"{quote_identifier(c)} {'text' if as_text else 'numeric'}" for c in columns
    )
    cells = rows if as_text else [[cell or None for cell in row] for row in rows]
    return add_table(path, name, columns, cells, f"({declared})")


def parse_strict_json(text):
    def reject_constant(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(text, parse_constant=reject_constant)


class Site:
    """A Datasette in this process. `config` is metadata on 0.65 and configuration on 1.0."""

    def __init__(self, *paths, plugin=None, config=None, root=True, **arguments):
        config = dict(config or {})
        if plugin:
            config["plugins"] = {**config.get("plugins", {}), "datasette-acp": plugin}
        arguments["config" if IS_V1 else "metadata"] = config
        self.ds = Datasette([str(path) for path in paths], **arguments)
        self.ds.root_enabled = root

    async def request(self, method, path, actor=None, headers=None, **arguments):
        await self.ds.invoke_startup()
        headers = dict(headers or {})
        if actor:
            cookies = {"ds_actor": self.ds.sign({"a": actor}, "actor")}
            if method == "POST" and not IS_V1:
                cookies["ds_csrftoken"] = token = self.ds.sign("test", "csrftoken")
                headers.setdefault("x-csrftoken", token)
            headers.setdefault("cookie", "; ".join(f"{k}={v}" for k, v in cookies.items()))
        return await self.ds.client.request(method, path, headers=headers, **arguments)

    async def get(self, path, actor=None, **arguments):
        """Follows a progress page until it is replaced by the response, as a browser does."""
        response = await self.request("GET", path, actor, **arguments)
        while response.status_code == 202:
            target = response.headers["refresh"].partition("url=")[2]
            response = await self.request("GET", target, actor, avoid_path_rewrites=True)
        return response

    async def post(self, path, actor=None, **arguments):
        return await self.request("POST", path, actor, **arguments)

    async def get_json(self, path, actor=None, status=200, **arguments):
        response = await self.get(path, actor, **arguments)
        assert response.status_code == status, response.text
        return parse_strict_json(response.text)

    def close(self):
        for db in list(self.ds.databases.values()):
            db.close()


@dataclass
class Server:
    url: str
    process: subprocess.Popen


@contextmanager
def run_server(directory, *arguments, config=None, **popen_arguments):
    """`datasette serve` in its own process, on loopback."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    config_file = Path(directory) / f"config-{port}.json"
    config_file.write_text(json.dumps(config or {}))
    command = [sys.executable, "-m", "datasette", "serve", *map(str, arguments), "-p", str(port)]
    command += ["--config" if IS_V1 else "--metadata", str(config_file)]
    log = Path(directory) / f"server-{port}.log"
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, **popen_arguments)
    try:
        wait_until(lambda: process.poll() is not None or _is_listening(port))
        assert process.poll() is None, f"the server did not start:\n{log.read_text()}"
        yield Server(f"http://127.0.0.1:{port}", process)
    finally:
        process.kill()
        process.wait()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition, timeout=60):
    """Poll until `condition()` is true, and return its value. Async tests run this in a thread."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"the condition was still false after {timeout} s"
        time.sleep(0.002)
    return value


def find_action_link(response):
    """The parsed URL of the PCA action on one of Datasette's pages."""
    (link,) = set(re.findall(r'"(/[^"]*/-/pca[^"]*)"', response.text))
    return urlsplit(html.unescape(link))


# Loopback requests must not go through a proxy set in the environment.
open_url = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
