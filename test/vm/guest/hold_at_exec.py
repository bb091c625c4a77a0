"""Usage: hold_at_exec.py FILE COMMAND...

Runs the command. Before its first instruction, writes what `ps` says of it to FILE.
"""

import json
import os
import sys

from acts import ask, call

PTRACE_TRACEME = 0
PTRACE_DETACH = 17

child = os.fork()
if child == 0:
    call("ptrace", PTRACE_TRACEME, 0, 0, 0)
    os.execvp(sys.argv[2], sys.argv[2:])
os.waitpid(child, 0)
with open(sys.argv[1], "w") as file:
    json.dump([each for each in ask("ps")["result"] if each["pid"] == child], file)
call("ptrace", PTRACE_DETACH, child, 0, 0)
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
