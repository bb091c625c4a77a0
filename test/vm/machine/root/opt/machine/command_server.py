"""Runs the host's requests, a JSON object a line, from a virtio serial port.

test/vm/harness/channel.ts describes the messages.
"""

import base64
import fcntl
import glob
import json
import os
import pwd
import queue
import select
import socket
import struct
import subprocess
import termios
import threading
import time

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
CHUNK_BYTES = 65536


def in_background(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()


def encode(data):
    return base64.b64encode(data).decode()


def payload(request):
    return base64.b64decode(request["data"])


def write_all(descriptor, data):
    remaining = memoryview(data)
    while remaining:
        remaining = remaining[os.write(descriptor, remaining) :]


def read_chunk(descriptor):
    try:
        return os.read(descriptor, CHUNK_BYTES)
    except OSError:  # A terminal reports its end as EIO.
        return b""


def adopt_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


def login_options(request):
    user = pwd.getpwnam(request["user"])
    login = {"HOME": user.pw_dir, "USER": user.pw_name, "LOGNAME": user.pw_name, "SHELL": user.pw_shell}
    return {
        "user": user.pw_uid,
        "group": user.pw_gid,
        "extra_groups": os.getgrouplist(user.pw_name, user.pw_gid),
        "cwd": request.get("cwd", user.pw_dir),
        "env": {"PATH": PATH, "LANG": "C.UTF-8", **login, **request.get("env", {})},
        "start_new_session": True,
    }


class Command:
    """A child in a session of its own, on pipes or on a new terminal."""

    def __init__(self, request):
        options = login_options(request)
        if "terminal" in request:
            ours, theirs = self.open_terminal(request["terminal"])
            options["preexec_fn"] = adopt_terminal
        else:
            ours, theirs = self.open_pipes()
        try:
            for descriptor in theirs:  # Lets the user reopen /dev/stdout and the like.
                os.fchown(descriptor, options["user"], -1)
            self.process = subprocess.Popen(
                request["argv"], stdin=theirs[0], stdout=theirs[1], stderr=theirs[2], **options
            )
        except OSError:
            for descriptor in ours:
                os.close(descriptor)
            raise
        finally:
            for descriptor in set(theirs):
                os.close(descriptor)
        self.outputs = dict(zip(ours[1:], ("stdout", "stderr")))
        self.input = queue.SimpleQueue()
        in_background(self.feed, ours[0])

    @staticmethod
    def open_terminal(size):
        master, slave = os.openpty()
        fcntl.ioctl(master, termios.TIOCSWINSZ, struct.pack("4H", size["rows"], size["columns"], 0, 0))
        return (os.dup(master), master), (slave, slave, slave)

    @staticmethod
    def open_pipes():
        stdin, stdout, stderr = os.pipe(), os.pipe(), os.pipe()
        return (stdin[1], stdout[0], stderr[0]), (stdin[0], stdout[1], stderr[1])

    def feed(self, descriptor):
        try:
            for data in iter(self.input.get, None):
                write_all(descriptor, data)
        except OSError:
            pass  # A command need not read its input.
        finally:
            os.close(descriptor)

    def relay_until_exit(self, emit):
        """Ends with the process, not with its pipes, which a daemon it started may keep open."""
        exited = os.pidfd_open(self.process.pid)
        ready = []
        while exited not in ready:
            ready = select.select([exited, *self.outputs], [], [])[0]
            self.relay(ready, emit)
        os.close(exited)
        for _ in range(32):  # More than the largest pipe holds, yet bounded if a daemon keeps writing.
            ready = select.select(self.outputs, [], [], 0)[0]
            if not ready:
                break
            self.relay(ready, emit)
        self.input.put(None)
        return self.process.wait()

    def discard_late_output(self):
        while self.outputs:
            self.relay(select.select(self.outputs, [], [])[0], lambda stream, data: None)

    def relay(self, ready, emit):
        for descriptor in self.outputs.keys() & ready:
            if data := read_chunk(descriptor):
                emit(self.outputs[descriptor], data)
            else:
                del self.outputs[descriptor]
                os.close(descriptor)


class Server:
    def __init__(self, port):
        self.port = port
        self.sending = threading.Lock()
        self.commands = {}

    def serve(self):
        for line in open(self.port, "rb", buffering=CHUNK_BYTES, closefd=False):
            request = json.loads(line)
            # Commands are handled in order, so that input never overtakes the start of its process.
            if request["op"] in ("read", "write", "call"):
                in_background(self.handle, request)
            else:
                self.handle(request)

    def handle(self, request):
        try:
            getattr(self, "on_" + request["op"])(request)
        except Exception as error:
            self.reply(request, "error", message=f"{type(error).__name__}: {error}")

    def reply(self, request, kind, **fields):
        line = json.dumps({"id": request["id"], "kind": kind, **fields}) + "\n"
        with self.sending:
            write_all(self.port, line.encode())

    def on_spawn(self, request):
        command = self.commands[request["id"]] = Command(request)
        self.reply(request, "started", pid=command.process.pid)
        in_background(self.follow, request, command)

    def follow(self, request, command):
        code = command.relay_until_exit(lambda stream, data: self.reply(request, stream, data=encode(data)))
        del self.commands[request["id"]]
        self.reply(request, "exit", code=code)
        command.discard_late_output()

    def on_input(self, request):
        if command := self.commands.get(request["id"]):
            command.input.put(payload(request) if "data" in request else None)

    def on_kill(self, request):
        if command := self.commands.get(request["id"]):
            send = os.killpg if request["group"] else os.kill
            try:
                send(command.process.pid, request["signal"])
            except ProcessLookupError:
                pass  # Its exit is on the way to the host.

    def on_read(self, request):
        with open(request["path"], "rb") as file:
            self.reply(request, "done", data=encode(file.read()))

    def on_write(self, request):
        user = pwd.getpwnam(request["user"])
        make_parents(request["path"], user)
        with open(request["path"], "wb") as file:
            file.write(payload(request))
        os.chown(request["path"], user.pw_uid, user.pw_gid)
        if "mode" in request:
            os.chmod(request["path"], request["mode"])
        self.reply(request, "done", data="")

    def on_call(self, request):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(request["path"])
            connection.sendall(payload(request))
            connection.shutdown(socket.SHUT_WR)
            self.reply(request, "done", data=encode(connection.makefile("rb").read()))


def make_parents(path, user):
    parent = os.path.dirname(os.path.abspath(path))
    if not os.path.isdir(parent):
        make_parents(parent, user)
        os.makedirs(parent, exist_ok=True)
        os.chown(parent, user.pw_uid, user.pw_gid)


def open_port():
    while not (ports := glob.glob("/dev/vport*p1")):
        time.sleep(0.05)
    return os.open(ports[0], os.O_RDWR)


Server(open_port()).serve()
