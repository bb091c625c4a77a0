"""The differential test's system calls. Paths arrive as one character for each byte."""

import errno
import os
import shutil
import socket
import stat

import acts
from file_acts import exchange

# Every file is this program, and then a byte for each write since it was last truncated.
program = b""


def prepare(program_hex, uid, lineage):
    """Joins as the user, but stays root, so that no file's mode or owner refuses anything."""
    global program
    program = bytes.fromhex(program_hex)
    os.umask(0o022)
    os.seteuid(uid)
    joined = [acts.join(**level) for level in lineage]
    os.seteuid(0)
    return joined[-1] if joined else 0


def put(path, flags, data):
    descriptor = os.open(path, flags, 0o755)
    os.write(descriptor, data)
    os.close(descriptor)


def run(path):
    _, status = os.waitpid(os.posix_spawn(path, [path], {}), 0)
    if status:
        raise RuntimeError(f"{path} ended with {status}")


def socket_for(address, kind):
    return socket.socket(socket.AF_INET6 if b":" in address else socket.AF_INET, kind)


def connect(address, port):
    """The port is closed, so a refusal is the mock's own answer."""
    with socket_for(address, socket.SOCK_STREAM) as client:
        error = client.connect_ex((address, port))
    if error != errno.ECONNREFUSED:
        raise OSError(error or errno.EISCONN, "connect")


def send(address, port):
    with socket_for(address, socket.SOCK_DGRAM) as client:
        client.sendto(b"x", (address, port))


def listen(address, port):
    with socket_for(address, socket.SOCK_STREAM) as server:
        server.bind((address, port))
        server.listen()


CALLS = {
    "read": lambda path: os.close(os.open(path, os.O_RDONLY)),
    "list": os.listdir,
    "append": lambda path: put(path, os.O_WRONLY | os.O_APPEND, b"x"),
    "update": lambda path: put(path, os.O_RDWR | os.O_APPEND, b"x"),
    "truncate": lambda path: os.truncate(path, len(program)),
    "create": lambda path: put(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, program),
    "link": lambda source, path: os.link(source, path, follow_symlinks=False),
    **{call.__name__: call for call in (os.chmod, os.mkdir, os.symlink, os.unlink, os.rmdir, os.rename)},
    **{call.__name__: call for call in (exchange, run, connect, send, listen)},
}


def attempt(name, *arguments):
    try:
        CALLS[name](*[each.encode("latin1") if isinstance(each, str) else each for each in arguments])
        return "ok"
    except OSError as error:
        return errno.errorcode[error.errno]


def perform(calls):
    return [attempt(*call) for call in calls]


def settle_layers(uid, workspace):
    """Has the daemon read the user's layers, and trusts whatever it has kept of their earlier versions."""
    scope = {"andOwn": True, **({"path": workspace, "workspace": workspace} if workspace else {})}
    os.seteuid(uid)
    try:
        acts.ask("layersTrust", files=acts.ask("layersWaiting", **scope)["result"]["files"])
        problems = [layer["problem"] for layer in acts.ask("layers")["result"]["layers"] if "problem" in layer]
    finally:
        os.seteuid(0)
    if problems:
        raise RuntimeError(problems)


def clear(roots):
    for root in roots:
        shutil.rmtree(root, ignore_errors=True)
        os.mkdir(root)


def survey(roots):
    found = {}
    paths = [root.encode() for root in roots]
    for path in paths:
        inode = os.lstat(path)
        mode = stat.S_IMODE(inode.st_mode)
        if stat.S_ISLNK(inode.st_mode):
            facts = {"kind": "symlink", "target": os.readlink(path).decode("latin1")}
        elif stat.S_ISDIR(inode.st_mode):
            facts = {"kind": "directory", "mode": mode}
            paths += [path + b"/" + name for name in os.listdir(path) if name != b".agentguard.yaml"]
        else:
            facts = {"kind": "file", "mode": mode, "appended": inode.st_size - len(program)}
        found[path.decode("latin1")] = facts
    return found
