"""Serves a directory as a package registry. Usage: registry.py DIRECTORY PORT. It prints each request's credentials."""

import http.server
import os
import socketserver
import sys

directory, port = sys.argv[1:]
os.chdir(directory)


class Registry(http.server.SimpleHTTPRequestHandler):
    def guess_type(self, path):
        """npm's lists of versions have no suffix."""
        return super().guess_type(path) if "." in os.path.basename(path) else "application/json"

    def log_request(self, code="-", size="-"):
        print(self.path, self.headers.get("authorization", ""), flush=True)


socketserver.ThreadingTCPServer.allow_reuse_address = True
server = socketserver.ThreadingTCPServer(("", int(port)), Registry)
print("listening", flush=True)
server.serve_forever()
