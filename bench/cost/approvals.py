"""Runs in the guest as dev. Gives 100 projects a layer and ten approvals each, and times `allow`."""

import json
import os
import statistics
import subprocess
import sys
import time

sys.path.insert(0, "/opt/guest")
from acts import ask, join  # noqa: E402

WORKSPACE, *COMMAND = sys.argv[1:]
PROJECTS = [WORKSPACE, *(f"/home/dev/others/{number}" for number in range(99))]


def granted(request, **body):
    reply = ask(request, **body)
    if "error" in reply:
        raise RuntimeError(reply["error"])
    return reply["result"]


def fill(project):
    os.makedirs(project, exist_ok=True)
    with open(f"{project}/.agentguard.yaml", "w") as layer:
        json.dump({"rules": ["agents may not write ./migrations", "agents must ask to read ./private"]}, layer)
    for number in range(10):
        act = {"verb": "write", "target": {"kind": "path", "path": f"/home/dev/notes/{number}"}}
        assert granted("allowAhead", act=act, workspace=project)["approval"]
    assert granted("layers", workspace=project)["layers"][0]["rules"]


def serve_as_agent(orders, answers):
    join(workspace=WORKSPACE)
    for path in open(orders):
        try:
            open(path.strip(), "w").close()
            os.write(answers, b"y")
        except PermissionError:
            os.write(answers, b"n")
    os._exit(0)


def time_until_allowed(allow, path):
    """From the start of `allow` until the agent has written the file, in ns."""

    def attempt():
        os.write(to_agent, f"{path}\n".encode())
        return os.read(from_agent, 1)

    assert attempt() == b"n"
    time.sleep(1)
    [request] = [each["id"] for each in granted("requests")["requests"] if each["target"] == path]
    began = time.monotonic_ns()
    allow(request)
    assert attempt() == b"y"
    return time.monotonic_ns() - began


for project in PROJECTS:
    fill(project)
orders, to_agent = os.pipe()
from_agent, answers = os.pipe()
if os.fork() == 0:
    os.close(to_agent)
    serve_as_agent(orders, answers)

WAYS = {
    "allow-request": lambda request: granted("allow", id=request, project=True),
    "allow-command": lambda request: subprocess.run([*COMMAND, "allow", str(request)], check=True, stdout=sys.stderr),
}
for name, allow in WAYS.items():
    times = [time_until_allowed(allow, f"/home/dev/{name}-{round}") for round in range(9)]
    print(name, statistics.median(times))
