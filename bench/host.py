"""Times commands and HTTP, page and MCP calls on a small and a large home, beside a fresh Python process.

Usage: python3 bench/host.py target/release/opkit

The large home has 200 apps. The measured one has 200 operations, 10,000 files of 50 MiB in all, and
100,000 past runs. The apps get their pass records from this script, since verification is not what it times.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from home import APP, Home, median_ms
from interfaces import time_commands, time_mcp, time_page


def time_requests(home: Home, instance: str, page: str) -> dict[str, float]:
    path = f"/api/application-instances/{instance}"

    def run(operation: str = "op0", value: object = None) -> None:
        run = home.post(f"{path}/operations/{operation}", {"input": value})
        ended = json.loads(home.send("GET", f"/api/application-runs/{run['id']}?wait_ms=60000"))
        assert ended["status"] == "completed", ended

    version = json.loads(home.send("GET", f"{path}/state"))["version"]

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
            figures |= time_page(home, opened["instance_id"])
            figures |= time_commands(home, scenarios=30 if is_large else 3)
            figures |= time_mcp(home)
            time.sleep(7)
            figures |= home.memory_mb("idle again")
            return figures
        finally:
            home.stop()


def main() -> None:
    opkit = Path(sys.argv[1]).resolve()
    small, large = measure(opkit, is_large=False), measure(opkit, is_large=True)
    print("| Median, in ms | small | large |\n|---|--:|--:|")
    for name in small:
        print(f"| {name} | {small[name]:.1f} | {large[name]:.1f} |")


if __name__ == "__main__":
    main()
