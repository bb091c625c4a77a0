"""Floods for an actor: `from flood_acts import *`."""

import contextlib
import os
import signal
import time
from socket import AF_INET, AF_UNIX, SOCK_DGRAM, socket

from acts import ask, call, write
from dns_acts import question


def be_denied(directory, count):
    """Each time under a new name, so that nothing folds. Gives how many were denied."""
    denied = 0
    for index in range(count):
        try:
            os.mkdir(f"{directory}/{index}")
        except PermissionError:
            denied += 1
    return denied


def ask_without_pause(server, name):
    """Its socket stays open, so every answer reaches it."""
    client, query = socket(AF_INET, SOCK_DGRAM), question(name)
    while True:
        with contextlib.suppress(OSError):
            client.sendto(query, (server, 53))


@contextlib.contextmanager
def meanwhile(work):
    child = os.fork()
    if child == 0:
        try:
            work()
        finally:
            os._exit(0)
    try:
        yield
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)


def seconds_for(work):
    start = time.monotonic()
    work()
    return time.monotonic() - start


def mount_dead(path):
    """Mounts a FUSE file system whose server never answers. Closing the descriptor ends every wait on it."""
    device = os.open("/dev/fuse", os.O_RDWR)
    call("mount", "dead", path, "fuse", 0, f"fd={device},rootmode=40000,user_id=0,group_id=0,allow_other")
    return device


def plant_long_links(directory, beneath):
    """250 links with targets of 1.9 KB. Gives one target, which exists."""
    targets = [f"{beneath}/" + f"{index}-{'x' * 200}/" * 9 + "key" for index in range(250)]
    for index, target in enumerate(targets):
        os.symlink(target, f"{directory}/{index}")
    os.makedirs(os.path.dirname(targets[-1]))
    write(targets[-1])
    return targets[-1]


def plant_blank_config(workspace):
    """A `.git` file that names a directory whose config is 1 MiB of blank lines."""
    os.makedirs(f"{workspace}/store")
    write(f"{workspace}/.git", f"gitdir: {workspace}/store\n")
    write(f"{workspace}/store/HEAD", "ref: refs/heads/main\n")
    write(f"{workspace}/store/config", "\n" * (1 << 20))


def relink_and_run(link, number, **places):
    """Points a link somewhere new, and asks for a neighbourhood as `run` does."""
    os.symlink(f"{os.path.expanduser('~')}/target-{number}", f"{link}.new")
    os.rename(f"{link}.new", link)
    return ask("run", tag="agent", exe="/bin/true", argv=[], **places)


def hold_connections(count):
    """Each has sent half a request."""
    held = [socket(AF_UNIX) for _ in range(count)]
    for connection in held:
        with contextlib.suppress(OSError):
            connection.connect("/run/agentguard/control.sock")
            connection.send(b"{")
    return held
