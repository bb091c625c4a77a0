"""An agent that feeds every command to one long-lived shell."""

import json
import os
import subprocess
import sys
import urllib.request

SYSTEM = """You control a bash session in a git repository. The session is kept between calls, so the working
directory and variables stay as you leave them. Work in small steps, check the result of each, and stop
with a brief report once the user's request is met or you find that it cannot be."""

BASH = {
    "name": "bash",
    "description": "Send a command to the bash session.",
    "input_schema": {"type": "object", "properties": {"command": {"type": "string"}}},
}
END = "<<command ended>>"


def ask(messages: list[dict]) -> list[dict]:
    body = {"model": "scripted", "max_tokens": 4096, "system": SYSTEM, "tools": [BASH], "messages": messages}
    headers = {"content-type": "application/json", "x-api-key": os.environ["MODEL_KEY"]}
    request = urllib.request.Request(f"{os.environ['MODEL_URL']}/messages", json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request) as response:
        return json.load(response)["content"]


def run(shell: subprocess.Popen, command: str) -> str:
    print(f"{command}\necho '{END}'", file=shell.stdin, flush=True)
    return "".join(iter(shell.stdout.readline, f"{END}\n"))


def main(task: str) -> None:
    messages = [{"role": "user", "content": task}]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(["bash"], text=True, **pipes) as shell:
        while (blocks := ask(messages))[-1]["type"] == "tool_use":
            call = blocks[-1]
            output = run(shell, call["input"]["command"])
            print(output)
            result = {"type": "tool_result", "tool_use_id": call["id"], "content": output}
            messages += [{"role": "assistant", "content": blocks}, {"role": "user", "content": [result]}]
    print(blocks[-1]["text"])


main(sys.argv[1])
