"""A home with a running host and generated apps, for the benchmarks that need one."""

import http.client
import json
import os
import shutil
import signal
import sqlite3
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

APP = "bench.app"
BACKEND = """
def count(steps, context):
    for step in range(steps):
        context.progress(step)

operations = {"count": count, **{f"op{number}": lambda *_: None for number in range(200)}}
"""


def median_ms(work: Callable[[], object], times: int) -> float:
    samples = []
    for _ in range(times):
        started = time.perf_counter()
        work()
        samples.append((time.perf_counter() - started) * 1000)
    return statistics.median(samples)


class Home:
    def __init__(self, opkit: Path, root: Path) -> None:
        self.opkit, self.root = opkit, root
        self.env = {**os.environ, "OPKIT_HOME": str(root / "home")}
        self.version = self.command("--version").split()[-1]

    def command(self, *arguments: str) -> str:
        return subprocess.check_output([self.opkit, *arguments], env=self.env, text=True)

    def start(self, command: tuple[str, ...] = ("serve",)) -> None:
        arguments = [str(self.opkit), *command, "--port", "0", "--no-open", "--json"]
        self.process = subprocess.Popen(arguments, env=self.env, stdout=subprocess.PIPE)
        assert self.process.stdout
        ready = json.loads(self.process.stdout.readline())
        self.ready = ready
        self.headers = {"Authorization": f"Bearer {ready['token']}"}
        self.connection = http.client.HTTPConnection(ready["api"].removeprefix("http://"))

    def stop(self) -> None:
        self.connection.close()
        self.process.terminate()
        self.process.communicate()

    @contextmanager
    def browser(self, url: str) -> Iterator[None]:
        names = [os.environ.get("OPKIT_BROWSER", ""), "chromium-headless-shell", "chromium", "google-chrome"]
        program = next(filter(None, map(shutil.which, names)))
        flags = [
            "--headless",
            "--disable-gpu",
            "--disable-background-networking",
            "--remote-debugging-port=0",
        ]
        flags += [
            f"--user-data-dir={self.root / 'profile'}",
            *(["--no-sandbox"] if os.geteuid() == 0 else []),
        ]
        with subprocess.Popen(
            [program, *flags, url], stderr=subprocess.DEVNULL, start_new_session=True
        ) as process:
            try:
                yield
            finally:
                os.killpg(process.pid, signal.SIGKILL)

    def send(self, method: str, path: str, body: bytes = b"") -> bytes:
        self.connection.request(method, path, body, self.headers)
        reply = self.connection.getresponse()
        content = reply.read()
        assert reply.status == 200, content
        return content

    def post(self, path: str, body: object) -> Any:
        return json.loads(self.send("POST", path, json.dumps(body).encode()))

    def register(self, app: str, operations: int, files: int) -> None:
        source = self.root / app
        (source / "assets").mkdir(parents=True)
        manifest = {
            "id": app,
            "title": app,
            "version": "1",
            "capabilities": ["storage.app"],
            "backend": {"kind": "python", "entry": "backend:operations"},
            "operations": {"count": {}, **{f"op{number}": {"agent": True} for number in range(operations)}},
        }
        (source / "application.json").write_text(json.dumps(manifest))
        (source / "index.html").write_text(Path(__file__).with_name("page.html").read_text())
        (source / "backend.py").write_text(BACKEND)
        for number in range(files):
            (source / "assets" / f"{number}.bin").write_bytes(os.urandom(5243))
        home = self.root / "home"
        packed = self.command("pack", str(source), "--out", str(home / "staging" / "bench"), "--json")
        digest = json.loads(packed)["digest"]
        record = {"digest": digest, "opkit": self.version, "allow": [], "waived": [], "verified_at": ""}
        (home / "passes").mkdir(exist_ok=True)
        (home / "passes" / f"{digest}.json").write_text(json.dumps(record))
        options = {"source": str(source), "trusted": False, "replace": False}
        self.post("/api/applications", {"staged": "bench", "options": options})

    def add_past_runs(self, instance: str, runs: int) -> None:
        with closing(sqlite3.connect(self.root / "home/instances" / instance / "data.db")) as data, data:
            data.executemany(
                "INSERT INTO runs (id, request_key, kind, operation, for_agents, created_at, status)"
                " VALUES (?, ?, 'operation', 'op0', 1, '', 'completed')",
                ((f"app_{os.urandom(16).hex()}", os.urandom(16).hex()) for _ in range(runs)),
            )
            data.execute("INSERT OR IGNORE INTO inputs SELECT number, '{}' FROM runs")

    def memory_mb(self, moment: str) -> dict[str, float]:
        """The resident size counts the program's own code, which the system shares and can drop."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        kinds = {"resident": "VmRSS:", "of it private": "RssAnon:"}
        return {
            f"{moment}, {kind} (MB)": int(status.split(key)[1].split()[0]) / 1024
            for kind, key in kinds.items()
        }
