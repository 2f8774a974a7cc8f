"""A real Datasette in its own process, a client for it, and its resource usage."""

import json
import os
import resource
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.request import Request

import psutil
from itsdangerous import URLSafeSerializer

from tests.support import open_url, run_server

SECRET = "benchmark"
ACTOR = {"id": "benchmark"}
# Score downloads and SQL conditions on a million rows are past Datasette's default limits.
SETTINGS = ["--setting", "max_csv_mb", "0", "--setting", "sql_time_limit_ms", "60000"]


@dataclass(frozen=True)
class Client:
    url: str
    process: psutil.Process

    def get(self, path: str) -> bytes:
        """Follows a progress page until it is replaced by the response. An error status raises."""
        while True:
            with open_url(self.url + path) as response:
                body = response.read()
            if response.status != 202:
                return body
            path = response.headers["refresh"].partition("url=")[2]

    def post(self, path: str, body: dict[str, Any]) -> Any:
        sign = URLSafeSerializer(SECRET).dumps
        token = sign("benchmark", "csrftoken")
        headers = {
            "content-type": "application/json",
            "cookie": f"ds_actor={sign({'a': ACTOR}, 'actor')}; ds_csrftoken={token}",
            "x-csrftoken": token,
        }
        with open_url(Request(self.url + path, json.dumps(body).encode(), headers)) as response:
            return json.load(response)


@contextmanager
def start_server(
    *paths: Path, databases: Any = None, memory_limit: int | None = None, **plugin: Any
) -> Iterator[Client]:
    """`memory_limit` is RLIMIT_DATA in bytes, which the server's processes inherit."""

    def limit_memory() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (memory_limit, memory_limit))

    config = {"plugins": {"datasette-acp": {"allow_save": ACTOR, **plugin}}}
    config["databases"] = databases or {}
    with (
        TemporaryDirectory() as directory,
        run_server(
            directory,
            *paths,
            "--secret",
            SECRET,
            *SETTINGS,
            config=config,
            preexec_fn=memory_limit and limit_memory,
        ) as server,
    ):
        yield Client(server.url, psutil.Process(server.process.pid))
        for log in Path(directory).glob("*.log"):
            if "Traceback" in (text := log.read_text()):
                print(text[text.index("Traceback") :][:5000], file=sys.stderr)


@dataclass
class Usage:
    """Of the server and its workers together."""

    private_mb: float = 0
    temporary_mb: float = 0
    open_files: int = 0

    @classmethod
    def measure(cls, client: Client) -> Usage:
        usage, unlinked = cls(), {}
        for process in [client.process, *client.process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess, FileNotFoundError):
                usage.private_mb += process.memory_full_info().uss / 2**20
                for descriptor in os.scandir(f"/proc/{process.pid}/fd"):
                    usage.open_files += 1
                    with suppress(FileNotFoundError):
                        if not (file := descriptor.stat()).st_nlink:
                            unlinked[file.st_ino] = file.st_blocks * 512 / 2**20
        usage.temporary_mb = sum(unlinked.values())
        return usage


@contextmanager
def track_peak_usage(client: Client, interval: float) -> Iterator[Usage]:
    peak, done = Usage.measure(client), threading.Event()

    def sample_usage() -> None:
        while not done.wait(interval):
            for name, value in vars(Usage.measure(client)).items():
                setattr(peak, name, max(getattr(peak, name), value))

    watcher = threading.Thread(target=sample_usage)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()
