"""A loop that watches verdicts, and what the reload test does to the daemon meanwhile."""

import collections
import errno
import os
import select
import signal
import socket
import subprocess
import threading
import time

from acts import ask


def outcome(act):
    try:
        act()
        return "ok"
    except OSError as error:
        return errno.errorcode[error.errno]


def opening(path, flags):
    return lambda: os.close(os.open(path, flags))


def connecting(address, port):
    def connect():
        with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as client:
            client.connect((address, port))

    return connect


class Watch(threading.Thread):
    """Does each act in turn, for ever. The pause leaves the daemon a CPU to start on."""

    def __init__(self, acts, pause):
        super().__init__(daemon=True)
        self.acts, self.pause = acts, pause
        self.seen = collections.Counter()
        self.lapped = threading.Condition()
        self.start()

    def run(self):
        while True:
            lap = [f"{name}: {outcome(act)}" for name, act in self.acts.items()]
            with self.lapped:
                self.seen.update(lap)
                self.lapped.notify()
            time.sleep(self.pause)

    def take(self):
        """The outcomes since the last call, with at least one lap that began after this call."""
        with self.lapped:
            self.lapped.wait()
            self.lapped.wait()
            seen, self.seen = self.seen, collections.Counter()
        return seen


def kill_daemon(pid):
    process = os.pidfd_open(pid)
    signal.pidfd_send_signal(process, signal.SIGKILL)
    select.select([process], [], [])
    os.close(process)


def kill_during_apply(pid, text, delay):
    """Says whether the daemon had answered by then."""
    killer = threading.Timer(delay, kill_daemon, [pid])
    killer.start()
    try:
        return "result" in ask("apply", text=text, source="/test/policy.yaml")
    except (OSError, IndexError):
        return False
    finally:
        killer.join()


def start_daemon():
    """As `apply` starts it, but with no new policy to cover up what it resumes."""
    # Under emulation, optimising takes longer than the start that it would speed up.
    script = "node --no-opt /opt/agentguard/dist/daemon/main.js 3>&1 >>/var/lib/agentguard/daemon.log 2>&1 &"
    started = subprocess.run(
        script, shell=True, cwd="/", stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, start_new_session=True
    )
    return started.stdout.decode()
