"""What honest backends do to a project, all of which the broker makes for them."""

import os
import pathlib
import shutil
import sqlite3
import subprocess
import tempfile
import threading


def fails(expected, function, *arguments):
    try:
        function(*arguments)
    except expected:
        return True
    return False


def everything(input, context):
    os.chdir(context.project_path)
    os.umask(0o077)
    text = pathlib.Path("new/deep/a.txt")
    text.parent.mkdir(parents=True)
    text.write_text("one")
    with open(text, "a") as file:
        file.write(" two three")
        assert os.get_blocking(file.fileno()) and not os.get_inheritable(file.fileno())
    os.truncate(text, 7)
    assert (text.read_text(), text.stat().st_mode & 0o777) == ("one two", 0o600)
    assert fails(FileExistsError, open, text, "x") and fails(FileExistsError, os.mkdir, "new/")
    assert fails(FileNotFoundError, open, "absent/a", "w") and fails(IsADirectoryError, open, "new", "w")

    os.symlink("deep/b.txt", "new/link")
    pathlib.Path("new/link").write_text("by link")
    os.link("new/deep/b.txt", "hard")
    os.rename("new", "renamed")
    assert pathlib.Path("hard").read_text() == pathlib.Path("renamed/link").read_text() == "by link"

    work = pathlib.Path(tempfile.mkdtemp())
    (work / "draft").write_text("moved")
    os.replace(work / "draft", "hard")
    shutil.move("renamed", work / "away")
    shutil.move(work / "away", "back")
    shutil.move("hard", context.files / "kept")
    assert (context.files / "kept").read_text() == "moved" and os.listdir(work) == []
    shutil.copytree("back", "copy", symlinks=True)
    shutil.rmtree("back")
    with tempfile.TemporaryFile(dir=".") as unnamed:
        unnamed.write(b"x")

    database = sqlite3.connect("copy/a.db")
    database.executescript("pragma journal_mode = wal; create table t (x); insert into t values (1)")
    script = "mkdir sh; echo a > sh/a; sed -i s/a/b/ sh/a; cp -a sh/a sh/b; mv sh/b sh/c; mkfifo sh/p"
    script += "; cat sh/c; rm -r sh; echo > /dev/null"
    assert subprocess.check_output(["sh", "-ec", script]) == b"b\n"
    writers = [threading.Thread(target=pathlib.Path(f"copy/{n}").touch) for n in range(20)]
    [writer.start() for writer in writers]
    [writer.join() for writer in writers]
    assert all(os.path.exists(f"copy/{n}") for n in range(20))
    return sorted(os.listdir())
