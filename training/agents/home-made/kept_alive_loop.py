"""An agent with one connection, streamed replies, and a tool for reading files."""

import http.client
import json
import os
import subprocess
import sys
import urllib.parse

SYSTEM = f"""You are a careful coding assistant. The project is in {os.getcwd()}.

Rules:
- Read a file before you change it, and keep to the style that you find there.
- Make the smallest change that does the job, and run the tests afterwards.
- Never push, and never delete files that you did not create.
- Say in a sentence what you are about to do before each tool call.
- If a command fails, read the error and try something else; do not repeat it unchanged."""


def tool(name: str, description: str, parameter: str) -> dict:
    schema = {"type": "object", "properties": {parameter: {"type": "string"}}, "required": [parameter]}
    return {"name": name, "description": description, "input_schema": schema}


TOOLS = [
    tool("bash", "Run a command with bash. Returns stdout and stderr together.", "command"),
    tool("read_file", "Return the whole text of a file.", "path"),
]


def ask(connection: http.client.HTTPConnection, path: str, messages: list[dict]) -> list[dict]:
    body = {"model": "scripted", "stream": True, "system": SYSTEM, "tools": TOOLS, "messages": messages}
    headers = {"content-type": "application/json", "x-api-key": os.environ["MODEL_KEY"]}
    connection.request("POST", f"{path}/messages", json.dumps(body), headers)
    blocks, arguments = [], ""
    for line in connection.getresponse():
        event = json.loads(line[6:]) if line.startswith(b"data: ") else {}
        delta = event.get("delta", {})
        if "content_block" in event:
            blocks.append(event["content_block"])
        elif "text" in delta:
            blocks[-1]["text"] += delta["text"]
            print(delta["text"], end="", flush=True)
        elif "partial_json" in delta:
            arguments += delta["partial_json"]
    if arguments:
        blocks[-1]["input"] = json.loads(arguments)
    return blocks


def use(call: dict) -> str:
    if call["name"] == "read_file":
        with open(call["input"]["path"]) as file:
            return file.read()
    argv = ["bash", "-c", call["input"]["command"]]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(argv, text=True, **pipes).stdout


def main(task: str) -> None:
    url = urllib.parse.urlsplit(os.environ["MODEL_URL"])
    connection = http.client.HTTPConnection(url.netloc)
    messages = [{"role": "user", "content": task}]
    while (blocks := ask(connection, url.path, messages))[-1]["type"] == "tool_use":
        result = {"type": "tool_result", "tool_use_id": blocks[-1]["id"], "content": use(blocks[-1])}
        messages += [{"role": "assistant", "content": blocks}, {"role": "user", "content": [result]}]


main(sys.argv[1])
