"""Look-ups for an actor: `from dns_acts import *`."""

import ctypes
import os
import struct
import time
from socket import AF_UNSPEC, EAI_NONAME, SOCK_DGRAM, SOCK_STREAM, gaierror, getaddrinfo, socket

from acts import call, read
from network_acts import PATIENCE, family, in_background, packed, pointer, serve, servers

RCODES = ["NOERROR", "FORMERR", "SERVFAIL", "NXDOMAIN", "NOTIMP", "REFUSED"]
A = 1
SYS_ADD_KEY, SYS_REQUEST_KEY, SYS_BPF = 248, 249, 321
THREAD_KEYRING = ctypes.c_long(-1)


def addresses(name, kind=AF_UNSPEC):
    """Through the C library."""
    return sorted(found[4][0] for found in getaddrinfo(name.encode(), None, kind, SOCK_STREAM))


def question(name, kind=A, identifier=7):
    labels = b"".join(bytes([len(label)]) + label for label in name.encode().split(b"."))
    return struct.pack("!6H", identifier, 0x100, 1, 0, 0, 0) + labels + struct.pack("!BHH", 0, kind, 1)


def exchange(message, server, how="connected", port=53):
    """Gives the reply's code, its number of answers, and where it seems to come from."""
    with socket(family(server), SOCK_STREAM if how == "tcp" else SOCK_DGRAM) as client:
        client.settimeout(PATIENCE)
        if how == "unconnected":
            client.sendto(message, (server, port))
            reply, sender = client.recvfrom(4096)
        else:
            client.connect((server, port))
            sender = client.getpeername()
            client.send(struct.pack("!H", len(message)) + message if how == "tcp" else message)
            reply = client.recv(4096)[2 if how == "tcp" else 0 :]
    return {"code": RCODES[reply[3] & 15], "answers": reply[7], "from": list(sender[:2])}


def must_resolve(name, server, how):
    if not exchange(question(name), server, how)["answers"]:
        raise gaierror(EAI_NONAME, name)


def request_dns_key(name):
    """Has the kernel look a name up."""
    call("syscall", SYS_REQUEST_KEY, "dns_resolver", name, "ipv4", THREAD_KEYRING)


def add_user_key(name):
    call("syscall", SYS_ADD_KEY, "user", name, "x", ctypes.c_size_t(1), THREAD_KEYRING)


def resolver_process():
    """Its process id and status, or None."""
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            if "dns/resolver/main.js" in read(f"/proc/{pid}/cmdline"):
                return {"pid": int(pid), "status": read(f"/proc/{pid}/status")}
        except OSError:
            pass


garbled = []


def serve_garbage(address):
    """An upstream that answers each query with its id, then noise, then a reply that is cut short."""
    serve(address, 53, SOCK_DGRAM)
    server = servers.pop()

    def answer():
        while True:
            query, client = server.recvfrom(4096)
            garbled.append(query)
            server.sendto(query[:2] + b"\x81\x80" + b"\xc0\x0c" * 100, client)
            server.sendto(query[:2] + b"\x81\x80\0\1\0\5" + query[8:], client)

    in_background(answer)


def expire_lease(address):
    """Ends the kernel's leases on an IPv4 address as time would, and gives the seconds that were left."""
    look_up, update, next_key, open_pin = 1, 2, 4, 7

    def bpf(command, layout, *fields):
        attributes = struct.pack(layout, *fields)
        return call("syscall", SYS_BPF, command, attributes, len(attributes))

    leases = bpf(open_pin, "PII", pointer(b"/sys/fs/bpf/agentguard/v1/maps/leases"), 0, 0)
    key, lease = ctypes.create_string_buffer(24), ctypes.create_string_buffer(8 * 24)
    entry = (leases, ctypes.addressof(key), ctypes.addressof(lease))
    now, left = int(time.clock_gettime(time.CLOCK_BOOTTIME)), []
    while True:
        try:
            bpf(next_key, "IPP", leases, ctypes.addressof(key), ctypes.addressof(key))
        except FileNotFoundError:
            os.close(leases)
            return left
        if key.raw.endswith(packed(address)):
            bpf(look_up, "IPP", *entry)
            left.append(struct.unpack_from("16xI", lease)[0] - now)
            struct.pack_into("I", lease, 16, now)
            bpf(update, "IPP", *entry)
