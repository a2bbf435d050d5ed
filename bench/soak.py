"""Keeps `serve` and `dev` under load and edits, and fails if their memory, descriptors or processes grow.

Usage: python3 bench/soak.py target/release/opkit [MINUTES]

Each has the notes template open in a browser. Several times a second it gets a run and a save; every
two seconds `dev` gets an edit of its script, style or backend.
"""

import json
import os
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from home import Home

EDITS = [
    ("web/main.ts", "\nconsole.debug({});\n"),
    ("web/tokens.css", "\n.soak-{} {{ color: red }}\n"),
    ("backend.py", "\nEDIT = {}\n"),
]
# How much higher the last quarter's median may be than the second's.
SLACK = {"private memory (MB)": 5, "descriptors": 4, "processes": 2}


def descendants(pid: int) -> int:
    count = 0
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        try:
            count += sum(1 + descendants(int(child)) for child in children.read_text().split())
        except OSError:
            continue  # It ended while being counted.
    return count


def sample(home: Home) -> dict[str, float]:
    return {
        "private memory (MB)": home.memory_mb("now")["now, of it private (MB)"],
        "descriptors": len(os.listdir(f"/proc/{home.process.pid}/fd")),
        "processes": descendants(home.process.pid),
    }


def soak(opkit: Path, command: str, seconds: float) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        home, app = Home(opkit, Path(folder)), Path(folder) / "notes"
        home.command("new", str(app))
        if command == "serve":
            home.command("register", str(app), "--json")
        home.start(("dev", str(app)) if command == "dev" else ("serve", "--app", "local.notes"))
        # A full pipe would stall it.
        assert home.process.stdout
        threading.Thread(target=home.process.stdout.read, daemon=True).start()
        try:
            with home.browser(home.ready["url"]):
                rounds, samples = load(home, app if command == "dev" else None, seconds)
        finally:
            home.process.terminate()
            home.process.wait()
    is_flat = True
    for name, slack in SLACK.items():
        size = len(samples) // 4
        quarters = [statistics.median(s[name] for s in samples[n * size : (n + 1) * size]) for n in range(4)]
        is_flat &= quarters[3] <= quarters[1] + slack
        print(f"| {command}, {rounds} runs | {name} | {' | '.join(f'{q:.0f}' for q in quarters)} |")
    return is_flat


def load(home: Home, edited: Path | None, seconds: float) -> tuple[int, list[dict[str, float]]]:
    while b"local.notes" not in home.send("GET", "/api/applications"):
        time.sleep(0.1)
    path = f"/api/application-instances/{home.post('/api/applications/local.notes/open', {})['instance_id']}"
    originals = {name: (edited / name).read_text() for name, _ in EDITS} if edited else {}
    samples, rounds, end = [], 0, time.monotonic() + seconds
    while time.monotonic() < end:
        rounds += 1
        run = home.post(f"{path}/operations/add_note?wait_ms=60000", {"input": {"text": f"Note {rounds}"}})
        assert run["status"] == "completed", run
        state = json.loads(home.send("GET", f"{path}/state"))
        state["value"]["notes"] = state["value"]["notes"][:20]
        home.send("PUT", f"{path}/state", json.dumps(state).encode())
        if rounds % 10 == 0:
            samples.append(sample(home))
            if edited:
                name, addition = EDITS[rounds // 10 % len(EDITS)]
                (edited / name).write_text(originals[name] + addition.format(rounds))
        time.sleep(0.2)
    return rounds, samples


def main() -> None:
    opkit, minutes = Path(sys.argv[1]).resolve(), float(sys.argv[2]) if len(sys.argv) > 2 else 20
    print("| Host | Median of each quarter | 1 | 2 | 3 | 4 |\n|---|---|--:|--:|--:|--:|")
    with ThreadPoolExecutor() as pool:
        verdicts = list(pool.map(lambda command: soak(opkit, command, minutes * 60), ["serve", "dev"]))
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
