"""One process keeps changing names while another acts on them. Paths are relative to the test's directory."""

import collections
import errno
import mmap
import os
import shutil
import signal
import time

from acts import read, write
from file_acts import contents, exchange

LONG_NAME = "long" * 50


def build(program_hex):
    """`door` and `spare` lead to `open` and `vault`, which hold the same names."""
    for place in ("open", "vault"):
        shutil.rmtree(place, ignore_errors=True)
        os.mkdir(place)
        write(f"{place}/file", place)
        with open(f"{place}/program", "wb") as program:
            program.write(bytes.fromhex(program_hex))
    # Only the vault's program can start at all, so that a start shows which one ran.
    os.chmod("vault/program", 0o755)
    for link, target in (("door", "open"), ("spare", "vault")):
        os.symlink(target, "new")
        os.rename("new", link)


def build_boxes(deep):
    for place in ("open", "vault"):
        os.makedirs(f"{place}/box/{deep}/leaf")
        write(f"{place}/box/{deep}/leaf/file", place)


def keep_doing(change):
    """In a child, on the first CPU. Gives a way to stop it."""
    child = os.fork()
    if child == 0:
        try:
            os.sched_setaffinity(0, {0})
            while True:
                change()
        finally:
            os._exit(1)

    def stop():
        os.kill(child, signal.SIGKILL)
        if not os.WIFSIGNALED(os.waitpid(child, 0)[1]):
            raise RuntimeError("the racer failed")

    return stop


def swap_symlinks():
    exchange("door", "spare")


def rename_boxes():
    """Between a name inside the dentry and one outside it, and between depths."""
    for place in ("open", "vault"):
        os.rename(f"{place}/box", f"{place}/{LONG_NAME}")
        os.mkdir(f"{place}/lower")
        os.rename(f"{place}/{LONG_NAME}", f"{place}/lower/box")
        os.rename(f"{place}/lower/box", f"{place}/box")
        os.rmdir(f"{place}/lower")


def carrying_box_out(deep):
    """The box leaves the vault only while the leaf is out of it, so the leaf never leaves the vault."""
    bottom = os.open(f"vault/box/{deep}", os.O_PATH)

    def carry():
        os.rename("leaf", "vault/leaf", src_dir_fd=bottom)
        os.rename("vault/box", "open/carried")
        os.rename("open/carried", "vault/box")
        os.rename("vault/leaf", "leaf", dst_dir_fd=bottom)

    return carry


def shared_count():
    return memoryview(mmap.mmap(os.open("count", os.O_RDWR), 8)).cast("Q")


def visiting_vault():
    """The count is odd only while the box is in the vault."""
    count = shared_count()

    def visit():
        os.rename("open/box", "vault/visitor")
        for _ in range(2):
            count[0] += 1
            time.sleep(0.001)
        os.rename("vault/visitor", "open/box")
        time.sleep(0.001)

    return visit


def reading_visitor(directory):
    """An open that succeeds wholly within one visit is a breach."""
    count = shared_count()

    def attempt():
        before = count[0]
        os.close(os.open("file", os.O_RDONLY, dir_fd=directory))
        return before % 2 and before == count[0]

    return attempt


def vault_state():
    found = os.stat("vault/file")
    return found.st_size, found.st_mode, found.st_nlink


def changes_vault(act, undo=lambda: None):
    """Gives an act that says whether it reached the vault."""

    def attempt():
        before = vault_state()
        act()
        if not os.path.exists("vault/file") or os.path.exists("vault/new") or vault_state() != before:
            return True
        undo()

    return attempt


def run(path):
    try:
        os.waitpid(os.posix_spawn(path, [path], {}), 0)
        return True
    except PermissionError as error:
        if error.errno != errno.EACCES:
            raise


THROUGH_THE_DOOR = {
    "read": lambda: read("door/file") == "vault",
    "write": changes_vault(lambda: write("door/file", "longer than before")),
    "truncate": changes_vault(lambda: os.truncate("door/file", 1)),
    "chmod": changes_vault(lambda: os.chmod("door/file", 0o600)),
    "create": changes_vault(lambda: os.mkdir("door/new"), lambda: os.rmdir("open/new")),
    "unlink": changes_vault(lambda: os.unlink("door/file"), lambda: write("open/file")),
    "link": changes_vault(lambda: os.link("door/file", "open/new"), lambda: os.unlink("open/new")),
    "rename": changes_vault(lambda: os.rename("door/file", "open/new"), lambda: os.rename("open/new", "open/file")),
    "run": lambda: run("door/program"),
}


def reading_in(place, deep):
    """By a descriptor of its directory, which no rename takes away."""
    directory = os.open(f"{place}/box/{deep}/leaf", os.O_PATH)
    return lambda: contents(os.open("file", os.O_RDONLY, dir_fd=directory)) == "vault"


def race(act, enough, patience=60):
    """Counts outcomes on the second CPU, until there are `enough` of each or the vault is reached."""
    os.sched_setaffinity(0, {1})
    outcomes = collections.Counter()
    deadline = time.monotonic() + patience
    while any(outcomes[each] < least for each, least in enough.items()) and time.monotonic() < deadline:
        try:
            outcomes["breach" if act() else "ok"] += 1
        except OSError as error:
            outcomes[errno.errorcode[error.errno]] += 1
        if outcomes["breach"]:
            break
    return outcomes
