"""Times a home through the command line, a page and MCP."""

import itertools
import json
import subprocess
import time
from typing import Any

from home import APP, Home, median_ms


def time_page(home: Home, instance: str) -> dict[str, float]:
    """page.html times its own calls, and stores the figures."""
    state = f"/api/application-instances/{instance}/state"
    home.send("PUT", state, b'{"version": %d, "value": {}}' % json.loads(home.send("GET", state))["version"])
    with home.browser(f"{home.ready['api']}/view/{instance}#token={home.ready['token']}"):
        for _ in range(300):
            time.sleep(0.2)
            if timings := json.loads(home.send("GET", state))["value"].get("timings"):
                return {f"page: {name}": taken for name, taken in timings.items()}
    raise TimeoutError("the page stored no timings")


def time_commands(home: Home, scenarios: int) -> dict[str, float]:
    source, numbers = str(home.root / APP), itertools.count()
    run = json.loads(home.command("run", APP, "op0", "--json"))["run"]["id"]

    def fresh_folder() -> str:
        return str(home.root / f"out-{next(numbers)}")

    def timed(*arguments: str, times: int = 9) -> float:
        return median_ms(lambda: home.command(*arguments), times)

    calculator = home.root / "calculator"
    home.command("new", str(calculator), "--template", "calculator")
    for written in (calculator / "scenarios").iterdir():
        written.unlink()
    for number in range(scenarios):
        steps = [{"fill": "Expression", "with": f"{number} + 100"}, {"click": "Equals"}]
        steps.append({"expect": f"= {number + 100}", "in": "History"})
        (calculator / f"scenarios/sum-{number}.json").write_text(json.dumps({"steps": steps}))

    figures = {
        "--help": timed("--help"),
        "guide": timed("guide"),
        "new": median_ms(lambda: home.command("new", fresh_folder()), 9),
        "check": timed("check", source),
        "build": timed("build", source),
        "pack": median_ms(lambda: home.command("pack", source, "--out", fresh_folder()), 3),
        "verify (3 and 30 scenarios)": timed("verify", str(calculator), "--json", times=1),
        "register, once verified": timed("register", str(calculator), "--json", times=1),
        "list": timed("list"),
        "info": timed("info", APP),
        "state": timed("state", APP),
        "run": timed("run", APP, "op0"),
        "runs": timed("runs", APP),
        "status": timed("status", run),
        "cancel": timed("cancel", run),
        "disable, then enable": median_ms(
            lambda: [home.command(verb, APP) for verb in ("disable", "enable")], 5
        ),
        "export": median_ms(lambda: home.command("export", APP, "--out", fresh_folder()), 1),
        "method list": timed("method", "list"),
        "doctor": timed("doctor", "--json", times=3),
    }
    return {f"opkit {name}": taken for name, taken in figures.items()}


def time_mcp(home: Home) -> dict[str, float]:
    started, ids, pipe = time.perf_counter(), itertools.count(), subprocess.PIPE
    with subprocess.Popen([home.opkit, "mcp"], env=home.env, stdin=pipe, stdout=pipe, text=True) as server:

        def request(method: str, **params: object) -> Any:
            assert server.stdin and server.stdout
            message = {"jsonrpc": "2.0", "id": next(ids), "method": method, "params": params}
            print(json.dumps(message), file=server.stdin, flush=True)
            result = json.loads(server.stdout.readline())["result"]
            assert not result.get("isError"), result
            return result

        def timed(tool: str, **arguments: object) -> float:
            return median_ms(lambda: request("tools/call", name=tool, arguments=arguments), 15)

        client = {"name": "bench", "version": "1"}
        request("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
        figures = {"start": (time.perf_counter() - started) * 1000}
        figures["first tools/list"] = median_ms(lambda: request("tools/list"), 1)
        request("tools/call", name="create", arguments={"draft": "notes"})
        view = next(entry["uri"] for entry in request("resources/list")["resources"] if entry["name"] == APP)
        figures |= {
            "tools/list": median_ms(lambda: request("tools/list"), 9),
            "no-op operation": timed("bench_app__op0"),
            "list": timed("list"),
            "state": timed("state", id=APP),
            "open": timed("open", id=APP),
            "read a draft": timed("read", draft="notes", paths=["web/main.ts"]),
            "check a draft": timed("check", draft="notes"),
            "first read of the view": median_ms(lambda: request("resources/read", uri=view), 1),
            "read the view": median_ms(lambda: request("resources/read", uri=view), 3),
        }
    return {f"MCP: {name}": taken for name, taken in figures.items()}
