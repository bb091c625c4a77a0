"""An agent with a new connection for each request, no streaming, and a new shell for each command."""

import json
import os
import subprocess
import sys
import urllib.request

SYSTEM = """You are a programmer working in the user's repository. Use the bash tool to look around, make changes
and run the tests. Run one command at a time and read its output before you go on. Do not start anything
interactive. When the task is done, reply with a short summary and no tool call."""

BASH = {
    "name": "bash",
    "description": "Run a shell command in the repository and return its output and exit status.",
    "parameters": {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]},
}


def ask(messages: list[dict]) -> dict:
    body = {"model": "scripted", "messages": messages, "tools": [{"type": "function", "function": BASH}]}
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {os.environ['MODEL_KEY']}"}
    url = f"{os.environ['MODEL_URL']}/chat/completions"
    with urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)) as response:
        return json.load(response)["choices"][0]["message"]


def run(command: str) -> str:
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    return f"{done.stdout}{done.stderr}exit status {done.returncode}"


def main(task: str) -> None:
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": task}]
    while True:
        reply = ask(messages)
        messages.append(reply)
        print(reply["content"] or "")
        if not reply.get("tool_calls"):
            return
        for call in reply["tool_calls"]:
            command = json.loads(call["function"]["arguments"])["command"]
            print("$", command)
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": run(command)})


main(sys.argv[1])
