"""As much of GitHub, AWS, Kubernetes and OpenAI's WebSocket as their real clients need of tls_upstream.py."""

import base64
import hashlib
import hmac
import json
import re
import struct
from urllib.parse import parse_qsl, quote

AWS_KEY_ID = "AKIDMOCK"
objects = {}


def as_json(value, status=200):
    return status, "application/json", json.dumps(value).encode()


def github(path, body):
    if path != "/graphql":
        return as_json({"login": "octocat"})
    if "createIssue" in json.loads(body)["query"]:
        return as_json({"data": {"createIssue": {"issue": {"id": "I_1", "url": "https://github.com/acme/app/issues/1"}}}})
    repository = {"id": "R_1", "name": "app", "owner": {"login": "acme"}, "hasIssuesEnabled": True}
    return as_json({"data": {"repository": {**repository, "viewerPermission": "WRITE"}}})


def is_signed_for_aws(request, body, secret):
    """Checks Signature Version 4, as AWS's manual describes it."""
    found = re.match(
        rf"AWS4-HMAC-SHA256 Credential={AWS_KEY_ID}/(\S+), SignedHeaders=(\S+), Signature=(\w+)",
        request.headers.get("authorization", ""),
    )
    if not found:
        return False
    scope, names, signature = found.groups()
    path, _, query = request.path.partition("?")
    pairs = sorted((quote(name, ""), quote(value, "")) for name, value in parse_qsl(query, True))
    canonical = [
        request.command,
        path if "/s3/" in scope else quote(path),
        "&".join(map("=".join, pairs)),
        "".join(f"{name}:{request.headers[name]}\n" for name in names.split(";")),
        names,
        request.headers.get("x-amz-content-sha256") or hashlib.sha256(body).hexdigest(),
    ]
    digest = hashlib.sha256("\n".join(canonical).encode()).hexdigest()
    key = f"AWS4{secret}".encode()
    for part in [*scope.split("/"), f"AWS4-HMAC-SHA256\n{request.headers['x-amz-date']}\n{scope}\n{digest}"]:
        key = hmac.digest(key, part.encode(), "sha256")
    unsigned = [name for name in map(str.lower, request.headers) if name.startswith("x-amz-") and name not in names]
    return key.hex() == signature and not unsigned


def aws(request, body):
    if request.headers["host"].startswith("sts."):
        result = "<GetCallerIdentityResult><Account>123456789012</Account></GetCallerIdentityResult>"
        return 200, "text/xml", f"<GetCallerIdentityResponse>{result}</GetCallerIdentityResponse>".encode()
    if request.command != "PUT":
        return 200, "text/plain", objects[request.path]
    if request.headers.get("content-encoding") == "aws-chunked":
        size, _, rest = body.partition(b"\r\n")
        body = rest[: int(size, 16)]
    objects[request.path] = body
    return 200, "text/plain", b""


def kubernetes(path):
    kinds = [{"name": f"{kind.lower()}s", "kind": kind, "namespaced": True, "verbs": ["list"]} for kind in ("Pod", "Secret")]
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web-1"}}
    replies = {
        "/api": {"kind": "APIVersions", "versions": ["v1"]},
        "/apis": {"kind": "APIGroupList", "groups": []},
        "/api/v1": {"kind": "APIResourceList", "groupVersion": "v1", "resources": kinds},
        "/api/v1/namespaces/default/pods": {"apiVersion": "v1", "kind": "PodList", "items": [pod]},
    }
    return as_json(replies.get(path, {}), 200 if path in replies else 404)


def read_message(stream):
    """The next text message, or None at the end. Clients send each in one frame."""
    while len(head := stream.read(2)) == 2 and head[0] & 15 != 8:
        length = head[1] & 127
        if length >= 126:
            length = int.from_bytes(stream.read(2 if length == 126 else 8), "big")
        mask = int.from_bytes((stream.read(4) * (length // 4 + 1))[:length], "big")
        payload = (int.from_bytes(stream.read(length), "big") ^ mask).to_bytes(length, "big")
        if head[0] & 15 == 1:
            return json.loads(payload)
    return None


def responses_websocket(request, ask_model):
    """Each message holds only the input that is new since the response that it names."""
    nonce = request.headers["sec-websocket-key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
    request.send_response(101)
    request.send_header("Connection", "Upgrade")
    request.send_header("Upgrade", "websocket")
    request.send_header("Sec-WebSocket-Accept", base64.b64encode(hashlib.sha1(nonce.encode()).digest()).decode())
    request.end_headers()
    request.close_connection = True
    said = []
    while message := read_message(request.rfile):
        said = (said if message.get("previous_response_id") else []) + message["input"]
        if message.get("generate") is False:
            events = [json.dumps({"type": f"response.{step}", "response": {"id": "warm"}}) for step in ("created", "completed")]
        else:
            events = re.findall(r"^data: (.*)", ask_model(json.dumps({**message, "input": said})).decode(), re.M)
        for event in map(str.encode, events):
            size = struct.pack(">B", len(event)) if len(event) < 126 else struct.pack(">BH", 126, len(event))
            request.wfile.write(b"\x81" + size + event)
