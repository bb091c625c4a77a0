"""What an actor's snippets can call, besides the modules imported here."""

import ctypes
import json
import os
import socket
import subprocess

libc = ctypes.CDLL(None, use_errno=True)

PRCTL_JOIN = 0x41475244
JOINED = 106


def call(name, *arguments):
    """A C library function that fails with -1 and errno."""
    result = getattr(libc, name)(*(a.encode() if isinstance(a, str) else a for a in arguments))
    if result == -1:
        raise OSError(ctypes.get_errno(), name)
    return result


def read(path):
    with open(path, errors="surrogateescape") as file:
        return file.read()


def write(path, text="changed"):
    with open(path, "w") as file:
        file.write(text)


def sh(script):
    """Gives the status and all the output."""
    done = subprocess.run(
        ["bash", "-c", script], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    return {"status": done.returncode, "output": done.stdout.decode(errors="replace")}


def in_child(work):
    """Does something that changes a process for good, and gives its value or raises its OSError."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            outcome = {"value": work()}
        except OSError as error:
            outcome = {"errno": error.errno}
        except Exception as error:
            outcome = {"crash": repr(error)}
        os.write(writer, json.dumps(outcome).encode())
        os._exit(0)
    os.close(writer)
    with open(reader) as pipe:
        outcome = json.loads(pipe.read() or '{"value": null}')
    os.waitpid(child, 0)
    if "errno" in outcome:
        raise OSError(outcome["errno"], "in a child")
    if "crash" in outcome:
        raise RuntimeError(outcome["crash"])
    return outcome["value"]


def ask(request, **body):
    """One request on the daemon's control socket, without the seconds that Node takes to start here."""
    with socket.socket(socket.AF_UNIX) as daemon:
        daemon.connect("/run/agentguard/control.sock")
        daemon.sendall(json.dumps({"version": 1, "request": request, "body": body}).encode() + b"\n")
        replies = [json.loads(line) for line in daemon.makefile()]
    return {**replies[-1], "items": [reply["item"] for reply in replies[:-1]]}


def daemon_is_current():
    try:
        return ask("status")["result"]["release"] == read("/opt/agentguard/dist/release").strip()
    except OSError:
        return False


def join(tag="agent", **places):
    """What `agentguard run` does before it executes its command. Gives the neighbourhood's id."""
    reply = ask("run", tag=tag, exe=os.readlink("/proc/self/exe"), argv=["actor"], **places)
    if "error" in reply:
        raise RuntimeError(reply["error"])
    libc.prctl(PRCTL_JOIN, ctypes.c_ulong(reply["result"]["id"]), 0, 0, 0)
    if ctypes.get_errno() != JOINED:
        raise RuntimeError("the kernel did not tag this process")
    return reply["result"]["id"]
