"""Times the host on a small home and on a large one, beside a fresh Python process.

Usage: python3 bench/host.py target/release/opkit

The large home has 200 apps. The measured one has 200 operations, 10,000 files of 50 MiB in all, and
100,000 past runs. The apps get their pass records from this script, since verification is not what it times.
"""

import http.client
import json
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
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

    def start(self) -> None:
        arguments = [str(self.opkit), "serve", "--port", "0", "--no-open", "--json"]
        self.process = subprocess.Popen(arguments, env=self.env, stdout=subprocess.PIPE)
        assert self.process.stdout
        ready = json.loads(self.process.stdout.readline())
        self.headers = {"Authorization": f"Bearer {ready['token']}"}
        self.connection = http.client.HTTPConnection(ready["api"].removeprefix("http://"))

    def stop(self) -> None:
        self.connection.close()
        self.process.terminate()
        self.process.communicate()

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
        (source / "index.html").write_text("<!doctype html><title>Bench</title>")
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


def time_requests(home: Home, instance: str, page: str) -> dict[str, float]:
    path = f"/api/application-instances/{instance}"

    def run(operation: str = "op0", value: object = None) -> None:
        run = home.post(f"{path}/operations/{operation}", {"input": value})
        ended = json.loads(home.send("GET", f"/api/application-runs/{run['id']}?wait_ms=60000"))
        assert ended["status"] == "completed", ended

    version = 0

    def save(value: bytes) -> None:
        nonlocal version
        home.send("PUT", f"{path}/state", b'{"version": %d, "value": %s}' % (version, value))
        version += 1

    fresh = [sys.executable, "-c", "import json, asyncio, backend"]
    records = [{"id": number, "text": "x" * 100} for number in range(34_000)]
    large = json.dumps(records, separators=(",", ":")).encode()
    return {
        "first operation, Python not loaded": median_ms(run, 1),
        "no-op operation: submit, then wait": median_ms(run, 300),
        "fresh Python with the backend": median_ms(
            lambda: subprocess.check_call(fresh, cwd=home.root / APP), 15
        ),
        "10,000 progress events": median_ms(lambda: run("count", 10_000), 1),
        "open": median_ms(lambda: home.send("POST", f"/api/applications/{APP}/open"), 50),
        "a page file": median_ms(lambda: home.send("GET", page), 50),
        "list of apps": median_ms(lambda: home.send("GET", "/api/applications"), 50),
        "list of runs": median_ms(lambda: home.send("GET", f"{path}/runs"), 50),
        "opkit list": median_ms(lambda: home.command("list"), 15),
        "opkit run": median_ms(lambda: home.command("run", APP, "op0"), 15),
        "save, small": median_ms(lambda: save(b"[1]"), 100),
        "load, small": median_ms(lambda: home.send("GET", f"{path}/state"), 100),
        "save, 4 MiB": median_ms(lambda: save(large), 9),
        "load, 4 MiB": median_ms(lambda: home.send("GET", f"{path}/state"), 9),
    }


def measure(opkit: Path, is_large: bool) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        home = Home(opkit, Path(folder))
        home.start()
        try:
            for number in range(199 if is_large else 0):
                home.register(f"bench.other{number}", operations=5, files=0)
            home.register(APP, operations=199 if is_large else 1, files=10_000 if is_large else 0)
            opened = home.post(f"/api/applications/{APP}/open", {})
            home.post(f"/api/application-instances/{opened['instance_id']}/operations/op0?wait_ms=60000", {})
            home.stop()
            home.add_past_runs(opened["instance_id"], 100_000 if is_large else 0)
            os.sync()
            figures = {"start of the host": median_ms(home.start, 1)}
            home.send("GET", "/api/applications")
            figures |= home.memory_mb("idle")
            figures |= time_requests(home, opened["instance_id"], opened["ui_url"])
            time.sleep(7)
            figures |= home.memory_mb("idle again")
            return figures
        finally:
            home.stop()


def main() -> None:
    opkit = Path(sys.argv[1]).resolve()
    small, large = measure(opkit, is_large=False), measure(opkit, is_large=True)
    print(f"{'median ms':40}{'small':>10}{'large':>10}")
    for name in small:
        print(f"{name:40}{small[name]:10.2f}{large[name]:10.2f}")


if __name__ == "__main__":
    main()
