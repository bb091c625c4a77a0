"""What the broker's tests have an actor do."""

import base64
import ctypes
import os
import re
import socket
import struct
from itertools import takewhile

from acts import ask

PAGE = 4096
PTRACE_CONT, PTRACE_SEIZE, PTRACE_EVENT_EXIT, ALL_CHILDREN = 7, 0x4206, 6, 0x40000000
TRACE_FORKS_AND_EXITS = 0x4E


def lease(*secrets):
    """The variables that `agentguard lease` would print."""
    leases = ask("lease", secrets=secrets)["result"]["leases"]
    return {name: value for each in leases for name, value in each["variables"]}


def call(url, handle, request, source_port=0):
    """The status and the body. It ends with a reset, so that its port can be used again at once."""
    host = url.split("/")[2]
    address, port = host.split(":")
    with socket.create_connection((address, int(port)), source_address=("", source_port)) as gateway:
        gateway.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        gateway.sendall(f"{request} HTTP/1.1\r\nHost: {host}\r\nx-api-key: {handle}\r\n\r\n".encode())
        reply = gateway.makefile("rb")
        head = b"".join(takewhile(bytes.strip, reply)).decode()
        length = int(re.search(r"content-length: (\d+)", head, re.I)[1])
        return {"status": int(head.split()[1]), "body": reply.read(length).decode()}


def do(action, *args):
    reply = ask("do", action=action, args=args)
    output = {"stdout": "", "stderr": ""}
    for item in reply.pop("items"):
        output[item["stream"]] += base64.b64decode(item["base64"]).decode()
    return {**reply.get("result", reply), **output}


def resident_memory(pid):
    """Each run of pages that is in memory. Runtimes reserve far more than could be read."""
    with open(f"/proc/{pid}/smaps") as smaps:
        mappings = re.findall(r"^(\w+)-(\w+) .*?^Rss: +(\d+)", smaps.read(), re.M | re.S)
    with open(f"/proc/{pid}/pagemap", "rb", 0) as pagemap, open(f"/proc/{pid}/mem", "rb", 0) as memory:
        for start, end in ((int(start, 16), int(end, 16)) for start, end, kb in mappings if int(kb)):
            entries = os.pread(pagemap.fileno(), (end - start) // PAGE * 8, start // PAGE * 8)
            for run in re.finditer(rb"[\x80-\xff]+", entries[7::8]):
                yield os.pread(memory.fileno(), len(run[0]) * PAGE, start + run.start() * PAGE)


def forms_of(texts):
    """Each character of a text stands for a byte. Runtimes may hold text as UTF-16."""
    return {name: (text.encode("latin-1"), text.encode("utf-16-le")) for name, text in texts.items()}


def status_of(pid):
    with open(f"/proc/{pid}/status") as status:
        return {name: value.strip() for name, value in (line.split(":", 1) for line in status)}


def search_process(pid, forms):
    size, holds = 0, set()
    for run in resident_memory(pid):
        size += len(run)
        holds |= {name for name in forms if any(form in run for form in forms[name])}
    return {"name": status_of(pid)["Name"], "bytes": size, "holds": sorted(holds)}


def search_memory(uid, **texts):
    """For each process of this user: its name, the bytes read, and which of the texts they hold."""
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            if int(status_of(pid)["Uid"].split()[0]) == uid:
                found.append(search_process(pid, forms_of(texts)))
        except (FileNotFoundError, ProcessLookupError):
            pass
    return found


def search_at_exit(first, **texts):
    """The same for a process and all that it starts, each as it exits. Its memory holds its environment."""
    ptrace = ctypes.CDLL(None).ptrace
    ptrace.argtypes = [ctypes.c_long] * 4
    assert ptrace(PTRACE_SEIZE, first, 0, TRACE_FORKS_AND_EXITS) == 0
    found = []
    while True:
        pid, status = os.waitpid(-1, ALL_CHILDREN)
        if not os.WIFSTOPPED(status):
            if pid == first:
                return found
            continue
        event = status >> 16
        if event == PTRACE_EVENT_EXIT and int(status_of(pid)["Tgid"]) == pid:
            found.append(search_process(pid, forms_of(texts)))
        ptrace(PTRACE_CONT, pid, 0, 0 if event else os.WSTOPSIG(status))
