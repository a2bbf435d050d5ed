"""What honest backends do, none of which confinement may break."""

import asyncio
import concurrent.futures
import hashlib
import mimetypes
import multiprocessing
import os
import pathlib
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import uuid
import zoneinfo

made_on_import = pathlib.Path(tempfile.mkdtemp())


async def echo():
    child = await asyncio.create_subprocess_exec("echo", "hi", stdout=subprocess.PIPE)
    return (await child.communicate())[0]


def everything(input, context):
    work = pathlib.Path(tempfile.mkdtemp())
    (made_on_import / "cache").write_text("x")
    shutil.copytree("data", work / "data")
    assert os.stat("data/a.txt").st_mtime_ns == (work / "data/a.txt").stat().st_mtime_ns
    shutil.unpack_archive(shutil.make_archive(str(work / "all"), "gztar", "data"), work / "unpacked")
    shutil.move(work / "unpacked", context.files / "moved")
    (context.files / "moved/a.txt").touch()

    script = work / "script.sh"
    script.write_text("#!/bin/sh\necho ran")
    script.chmod(0o755)
    assert subprocess.check_output(script) == b"ran\n"
    assert subprocess.check_output([sys.executable, "-c", "print(1)"]) == b"1\n"
    sleeper = subprocess.Popen(["sleep", "600"])
    os.setpriority(os.PRIO_PROCESS, sleeper.pid, 19)
    sleeper.terminate()
    assert sleeper.wait() == -15
    assert asyncio.run(echo()) == b"hi\n"

    database = sqlite3.connect(context.files / "a.db")
    database.executescript("pragma journal_mode = wal; create table t (x); insert into t values (1)")
    assert mimetypes.guess_type("a.png")[0] == "image/png"
    assert zoneinfo.ZoneInfo("Europe/Paris")
    assert hashlib.sha256(uuid.uuid4().bytes).hexdigest()
    for method in ("fork", "spawn"):
        with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
            assert pool.submit(abs, -1).result() == 1
    return "done"
