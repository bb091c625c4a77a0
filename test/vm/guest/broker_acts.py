"""What the broker's tests have an actor do."""

import base64
import os
import re
import socket
import struct
from itertools import takewhile

from acts import ask

PAGE = 4096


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


def search_memory(uid, **texts):
    """For each process of this user: its name, the bytes read, and which of the texts they hold."""
    found = []
    forms = {name: (text.encode(), text.encode("utf-16-le")) for name, text in texts.items()}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{pid}/status") as status:
                fields = dict(line.split(":", 1) for line in status)
            if int(fields["Uid"].split()[0]) != uid:
                continue
            size, holds = 0, set()
            for run in resident_memory(pid):
                size += len(run)
                holds |= {name for name in forms if any(form in run for form in forms[name])}
            found.append({"name": fields["Name"].strip(), "bytes": size, "holds": sorted(holds)})
        except (FileNotFoundError, ProcessLookupError):
            pass
    return found
