# For work on code that you do not trust: the agent changes only its project, and reaches only its model.
lists:
  everywhere: [0.0.0.0/0, "[::]/0"]

rules:
  - agents may not connect outside model apis
  - agents may not connect to control sockets
  - agents may not read or write credential files
  - agents may not write startup files
  - agents may not become root

  - rule: agents may not write outside the workspace
    id: stay-home
    except: [temp files, tool caches, agent state]
    because: Keep changes inside the project.

  - rule: agents may not listen on everywhere
    except: localhost
    because: Bind test servers to 127.0.0.1.

  # Some agents rewrite their own settings, so watch this rule before you enforce it.
  - rule: agents may not write agent config
    mode: audit

environment:
  drop: ["AWS_*", "*_TOKEN", "*_SECRET", "*_PASSWORD"]
  keep: [CLAUDE_CODE_OAUTH_TOKEN, ANTHROPIC_AUTH_TOKEN]
