"""Runs Python snippets that a test sends, one JSON string a line, as real system calls.

Each answer is a line: {"result": "ok", "value": ...}, or {"result": ERRNO NAME} for an OSError.
Names that a snippet assigns stay for the next.
"""

import ast
import errno
import json
import sys
import traceback

import acts

names = {**vars(acts), **{name: __import__(name) for name in ("fcntl", "signal", "struct", "time")}}


def perform(source):
    tree = ast.parse(source)
    last = tree.body.pop() if isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, "<test>", "exec"), names)
    return eval(compile(ast.Expression(last.value), "<test>", "eval"), names) if last else None


for line in sys.stdin:
    try:
        answer = {"result": "ok", "value": perform(json.loads(line))}
    except OSError as error:
        answer = {"result": errno.errorcode.get(error.errno) or type(error).__name__}
        if isinstance(error, acts.socket.gaierror):
            answer = {"result": "no such name" if error.errno == acts.socket.EAI_NONAME else "no answer"}
    except Exception:
        answer = {"crash": traceback.format_exc()}
    print(json.dumps(answer, default=repr), flush=True)
