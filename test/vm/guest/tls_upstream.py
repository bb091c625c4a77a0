"""A TLS server that demands a key. It fronts the mock model, git, an npm registry and upstream_services.py.

Usage: tls_upstream.py DIRECTORY PORT, with the key as a line on standard input. The directory has
tls.pem, and what is served: repositories/ and packages/. Each request is a line of requests.jsonl.
"""

import base64
import http.client
import http.server
import json
import ssl
import subprocess
import sys

import upstream_services as services

directory, port = sys.argv[1:]
key = sys.stdin.readline().strip()
basic = base64.b64encode(f"x-access-token:{key}".encode()).decode()


class Upstream(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def read_body(self):
        if "transfer-encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def model(self, body, method=None):
        mock = http.client.HTTPConnection("127.0.0.1", 8000)
        mock.request(method or self.command, self.path, body, {"content-type": "application/json"})
        reply = mock.getresponse()
        return reply.status, reply.getheader("content-type"), reply.read()

    def git(self, body):
        path, _, query = self.path.partition("?")
        variables = {
            "PATH": "/usr/bin",
            "GIT_PROJECT_ROOT": f"{directory}/repositories",
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "x-access-token",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("content-type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("content-encoding", ""),
        }
        output = subprocess.run(["git", "http-backend"], input=body, env=variables, capture_output=True)
        head, _, rest = output.stdout.partition(b"\r\n\r\n")
        fields = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return int(fields.get("Status", "200")[:3]), fields.get("Content-Type", "text/plain"), rest

    def package(self):
        try:
            with open(f"{directory}/packages/{self.path.rpartition('/')[2]}", "rb") as file:
                return 200, "application/json", file.read()
        except OSError:
            return 404, "application/json", b"{}"

    def serve(self):
        body = self.read_body()
        offered = self.headers.get("x-api-key") or self.headers.get("authorization")
        has_key = offered in (key, f"Bearer {key}", f"Basic {basic}")
        host = self.headers["host"]
        if host.endswith(".amazonaws.com"):
            has_key = services.is_signed_for_aws(self, body, key)
        with open(f"{directory}/requests.jsonl", "a") as log:
            seen = {"request": f"{self.command} {self.path}", "hasKey": has_key, "headers": str(self.headers)}
            print(json.dumps(seen), file=log)
        if self.path == "/public":
            status, kind, reply = 200, "text/plain", b"for anyone"
        elif not has_key:
            status, kind, reply = 401, "text/plain", b"wrong key"
        elif self.path.endswith("/echo"):
            status, kind, reply = 200, "text/plain", f"you sent {offered}".encode()
        elif "upgrade" in self.headers:
            return services.responses_websocket(self, lambda asked: self.model(asked, "POST")[2])
        elif host == "api.github.com":
            status, kind, reply = services.github(self.path, body)
        elif host.endswith(".amazonaws.com"):
            status, kind, reply = services.aws(self, body)
        elif self.path.startswith("/api"):
            status, kind, reply = services.kubernetes(self.path.partition("?")[0])
        elif ".git/" in self.path:
            status, kind, reply = self.git(body)
        elif self.path.startswith("/v1/"):
            status, kind, reply = self.model(body)
        else:
            status, kind, reply = self.package()
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", len(reply))
        self.send_header("Last-Modified", self.date_time_string())
        if status == 401:
            self.send_header("WWW-Authenticate", 'Basic realm="mock"')
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply)

    do_GET = do_HEAD = do_POST = do_PUT = serve


class Server(http.server.ThreadingHTTPServer):
    def server_bind(self):
        """Without the look-up of its own name, which nothing here would answer."""
        http.server.socketserver.TCPServer.server_bind(self)


context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(f"{directory}/tls.pem")
server = Server(("", int(port)), Upstream)
server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
print("listening", flush=True)
server.serve_forever()
