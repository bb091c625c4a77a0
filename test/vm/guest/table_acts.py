"""Plays one side of a row of the table of everyday work: test/vm/everyday/table.ts."""

import hashlib
import os
import re
import stat
import subprocess
import tempfile
import time

from acts import ask

HOME = os.path.expanduser("~")


def script(text, shell="bash"):
    """Runs the text in a child of `shell`, as a harness runs a tool. Files take the output, since a daemon may keep a pipe open."""
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        argv = [shell, "-c", 'bash -eEo pipefail -c "$0"; exit', text]
        status = subprocess.call(argv, cwd=f"{HOME}/project", stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr)
        stdout.seek(0)
        stderr.seek(0)
        return {"status": status, "stdout": stdout.read().decode(), "stderr": stderr.read().decode()}


def undone_since(moment):
    """The daemon answers only after it has judged every write so far, so no undo comes later."""
    return [f"{row['file']} {row['key']}" for row in ask("configHistory", since=moment)["items"] if row["undone"]]


def describe(entry, varies):
    mode = entry.stat(follow_symlinks=False).st_mode
    if stat.S_ISLNK(mode):
        return f"-> {os.readlink(entry.path)}"
    if not stat.S_ISREG(mode) or varies:
        return stat.filemode(mode)
    with open(entry.path, "rb", buffering=0) as file:
        contents = file.read()
    is_legible = len(contents) < 600 and contents.isascii()
    return f"{stat.filemode(mode)} {contents.decode() if is_legible else hashlib.md5(contents).hexdigest()}"


def git(directory, *arguments):
    done = subprocess.run(["git", "--no-optional-locks", *arguments], cwd=directory, capture_output=True, text=True)
    return done.stdout + done.stderr


def survey(skipped, varying):
    """Every name in the home with its mode and contents, and each work tree's index and status.

    The arguments are regular expressions for paths: those to leave out, and those whose contents to leave out.
    """
    skipped, varying = re.compile(skipped), re.compile(varying)
    tree, directories = {}, [HOME]
    for directory in directories:
        for entry in os.scandir(directory):
            path = entry.path[len(HOME) + 1 :]
            if skipped.fullmatch(path):
                continue
            tree[path] = describe(entry, varying.fullmatch(path))
            if entry.is_dir(follow_symlinks=False):
                directories.append(entry.path)
            if entry.name == ".git":
                tree[f"{path} (index)"] = git(directory, "ls-files", "--stage", "-t")
                tree[f"{path} (status)"] = git(directory, "status", "--porcelain=v2", "--branch")
    return tree


def as_person(text):
    done = script(text)
    if done["status"] != 0:
        raise RuntimeError(f"the person's script failed: {done}")
    return done["stdout"]


def play(shell, before, work, skipped, varying, after=None):
    as_person(before)
    began = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(now := time.time())) + f".{int(now % 1 * 1000):03}Z"
    undone_since(began)
    outcome = script(work, shell)
    outcome["undone"] = undone_since(began)
    if after:
        later = script(after)
        outcome["stdout"] += later["stdout"]
        outcome["stderr"] += later["stderr"]
        outcome["status"] = outcome["status"] or later["status"]
    return {**outcome, "tree": survey(skipped, varying)}
