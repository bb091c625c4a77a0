"""Floods for an actor: `from flood_acts import *`."""

import contextlib
import os
import signal
import time
from socket import AF_INET, SOCK_DGRAM, socket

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
