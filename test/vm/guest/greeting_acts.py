"""Two sites on one address, and clients that ask for them: `from greeting_acts import *`."""

import os
import ssl
import struct
import tempfile
from socket import AF_INET6, IPPROTO_TCP, TCP_NODELAY, create_connection, create_server

from acts import call
from network_acts import CLONE_NEWNET, PATIENCE, in_background

visits = []


def serve_sites(port, certificate):
    """In the mocks' namespace, for good. Notes each hello's name in `visits`, and answers with it."""
    call("setns", os.open("/run/netns/mocks", os.O_RDONLY), CLONE_NEWNET)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)

    def note(connection, name, _):
        connection.site = name or "default"
        visits.append(connection.site)

    def answer(plain):
        try:
            with context.wrap_socket(plain, server_side=True) as connection:
                connection.recv(4096)
                body = f"site {connection.site}\n"
                connection.sendall(f"HTTP/1.1 200 OK\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        except OSError:
            pass

    def accept():
        while True:
            plain = server.accept()[0]
            in_background(lambda plain=plain: answer(plain))

    context.sni_callback = note
    server = create_server(("::", port), family=AF_INET6, dualstack_ipv6=True)
    in_background(accept)


def take_visits():
    taken, visits[:] = visits[:], []
    return taken


def dial(address, port, nagle=False):
    connection = create_connection((address, port), PATIENCE)
    connection.setsockopt(IPPROTO_TCP, TCP_NODELAY, not nagle)
    return connection


def pieces(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


def visit(address, port, name, record=16384, write=65536, nagle=False, padding=0):
    """A whole handshake and a request, with the hello cut into records and writes. Gives the answer."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.set_alpn_protocols(["http/1.1"] + ["x" * 199] * (padding // 200))
    incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
    tls = context.wrap_bio(incoming, outgoing, server_hostname=name)

    def complete(step):
        while True:
            try:
                return step()
            except ssl.SSLWantReadError:
                connection.sendall(outgoing.read())
                received = connection.recv(65536)
                incoming.write(received) if received else incoming.write_eof()

    with dial(address, port, nagle) as connection:
        try:
            tls.do_handshake()
        except ssl.SSLWantReadError:
            parts = pieces(outgoing.read()[5:], record)
        for piece in pieces(b"".join(struct.pack("!BHH", 22, 0x301, len(each)) + each for each in parts), write):
            connection.sendall(piece)
        complete(tls.do_handshake)
        tls.write(b"GET / HTTP/1.0\r\n\r\n")
        return complete(tls.read).decode().splitlines()[-1]


def converse(connection, *parts):
    """One send with a vector for each part. Gives the first bytes of the answer."""
    connection.sendmsg([part.encode("latin1") for part in parts])
    return connection.recv(65536)[:12].decode("latin1")


def get(host, target="/"):
    return f"GET {target} HTTP/1.1\r\nHost: {host}\r\n\r\n"


def send_from_file(connection, text):
    with tempfile.TemporaryFile() as file:
        file.write(text.encode())
        file.flush()
        os.sendfile(connection.fileno(), file.fileno(), 0, len(text))
