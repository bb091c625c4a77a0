"""Network acts for an actor: `from network_acts import *`."""

import ctypes
import fcntl
import os
import struct
import threading
from socket import (
    AF_INET, AF_INET6, AF_PACKET, AF_UNIX, AF_UNSPEC, IPPROTO_ICMP, IPPROTO_ICMPV6, IPPROTO_SCTP,
    PACKET_OUTGOING, SOCK_DGRAM, SOCK_STREAM, getaddrinfo, inet_ntop, inet_pton, recv_fds, send_fds, socket,
)

import uring
from acts import call, write

PATIENCE = 30
IPPROTO_MPTCP = 262
ETH_P_ALL, ETH_P_IP, ETH_P_IPV6 = 3, 0x0800, 0x86DD
CLONE_NEWNS, CLONE_NEWUSER, CLONE_NEWNET = 0x20000, 0x10000000, 0x40000000
MS_BIND, SIOCSIFFLAGS, IFF_UP = 0x1000, 0x8914, 1


def family(address):
    return AF_INET6 if ":" in address else AF_INET


def packed(address):
    return inet_pton(family(address), address)


def sockaddr(address, port):
    start = struct.pack("H", family(address)) + struct.pack("!H", port)
    return start + (bytes(4) + packed(address) + bytes(4) if ":" in address else packed(address) + bytes(8))


def reach(host, port, kind=AF_UNSPEC):
    """Connects over TCP to the first address of a host, and gives that address."""
    address_family, _, _, _, address = getaddrinfo(host.encode(), port, kind, SOCK_STREAM)[0]
    with socket(address_family) as client:
        client.settimeout(PATIENCE)
        client.connect(address)
        return client.getpeername()[0]


def send_datagram(address, port, text="data"):
    with socket(family(address), SOCK_DGRAM) as client:
        client.sendto(text.encode(), (address, port))


def echo(connection, text):
    connection.settimeout(PATIENCE)
    connection.send(text.encode())
    return connection.recv(100).decode()


servers = []


def serve(address, port=0, kind=SOCK_STREAM):
    """Listens until `close_servers`, and gives the port."""
    server = socket(family(address), kind)
    servers.append(server)
    server.bind((address, port))
    if kind == SOCK_STREAM:
        server.listen(64)
    return server.getsockname()[1]


def serve_unix(name, kind=SOCK_STREAM):
    server = socket(AF_UNIX, kind)
    servers.append(server)
    server.bind(name.replace("@", "\0"))
    if not name.startswith("@"):
        os.chmod(name, 0o777)
    if kind != SOCK_DGRAM:
        server.listen(64)


def reach_unix(name, kind=SOCK_STREAM):
    with socket(AF_UNIX, kind) as client:
        if kind == SOCK_DGRAM:
            client.sendto(b"data", name.replace("@", "\0"))
        else:
            client.connect(name.replace("@", "\0"))


def arrivals():
    """The port or name of a server, for each connection or datagram since the last call."""
    found = []
    for server in servers:
        server.setblocking(False)
        name = server.getsockname()
        while True:
            try:
                server.recv(100) if server.type == SOCK_DGRAM else server.accept()[0].close()
            except OSError:
                break
            found.append(name[1] if server.family != AF_UNIX else os.fsdecode(name).replace("\0", "@"))
    return found


def close_servers():
    while servers:
        servers.pop().close()


class Wire:
    """Watches the guest's only way out. Needs root."""

    def __init__(self):
        self.tap = socket(AF_PACKET, SOCK_DGRAM)
        self.tap.bind(("eth0", ETH_P_ALL))
        self.tap.setblocking(False)
        self.seen = set()

    def destinations(self):
        """Of every packet so far."""
        while True:
            try:
                packet, (_, protocol, direction, *_) = self.tap.recvfrom(64)
            except BlockingIOError:
                return sorted(self.seen)
            if direction == PACKET_OUTGOING and protocol == ETH_P_IP:
                self.seen.add(inet_ntop(AF_INET, packet[16:20]))
            elif direction == PACKET_OUTGOING and protocol == ETH_P_IPV6:
                self.seen.add(inet_ntop(AF_INET6, packet[24:40]))


class Mailbox:
    """Where an actor receives another's sockets."""

    def __init__(self):
        self.box = socket(AF_UNIX, SOCK_DGRAM)
        self.box.bind(f"\0mailbox-{os.getpid()}")

    def take(self):
        return socket(fileno=recv_fds(self.box, 1, 1)[1][0])


def post(what, pid):
    with what, socket(AF_UNIX, SOCK_DGRAM) as sender:
        sender.connect(f"\0mailbox-{pid}")
        send_fds(sender, [b"x"], [what.fileno()])


def icmp(to):
    return IPPROTO_ICMPV6 if ":" in to else IPPROTO_ICMP


def echo_request(to):
    return bytes([128 if ":" in to else 8]) + bytes(7)


def ip_packet(to):
    """An empty one, with protocol 253, which is for experiments."""
    if ":" in to:
        return struct.pack("!IHBB", 6 << 28, 0, 253, 1) + bytes(16) + packed(to)
    return struct.pack("!BBHIBBH", 0x45, 0, 20, 0, 1, 253, 0) + bytes(4) + packed(to)


def send_frame(s, to):
    s.sendto(ip_packet(to), ("eth0", ETH_P_IPV6 if ":" in to else ETH_P_IP, 0, 0, b"\2" * 6))


def source_route(first_hop):
    """An IPv4 option: loose source routing."""
    return bytes([1, 131, 7, 4]) + packed(first_hop)


buffers = []


def pointer(data):
    buffers.append(ctypes.create_string_buffer(data))
    return ctypes.addressof(buffers[-1])


def msghdr(to, port):
    name = sockaddr(to, port)
    return struct.pack("PIPNPNi4x", pointer(name), len(name), pointer(struct.pack("PN", pointer(b"x"), 1)), 1, 0, 0, 0)


def send_many(s, to, port):
    call("sendmmsg", s.fileno(), (msghdr(to, port) + bytes(8)) * 2, 2, 0)


def connectx(s, to, port):
    s.setsockopt(IPPROTO_SCTP, 110, sockaddr(to, port))


URING_SENDMSG, URING_CONNECT, URING_SOCKET, URING_BIND = 9, 16, 45, 56


def uring_at(opcode, s, address, port, flags=0):
    name = sockaddr(address, port)
    uring.submit(opcode, s.fileno(), name, offset=len(name), flags=flags)


def uring_unix(s, path):
    name = struct.pack("H", AF_UNIX) + path.encode()
    uring.submit(URING_CONNECT, s.fileno(), name, offset=len(name))


def uring_send(s, to, port, flags=0):
    uring.submit(URING_SENDMSG, s.fileno(), msghdr(to, port), 1, flags=flags)


def bind_privately(source, target):
    """Changes the process for good. Gives the target."""
    write(target)
    call("unshare", CLONE_NEWUSER | CLONE_NEWNS)
    call("mount", source, target, None, ctypes.c_ulong(MS_BIND), None)
    return target


def enter_own_network():
    """Changes the process for good."""
    call("unshare", CLONE_NEWUSER | CLONE_NEWNET)
    with socket() as s:
        fcntl.ioctl(s, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def in_background(work):
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread
