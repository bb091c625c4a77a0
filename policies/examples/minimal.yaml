# The least that keeps an agent's traffic to a few hosts and the user's keys intact.
lists:
  allowlist: [model apis, github.com, "*.github.com"]

rules:
  - agents may not connect outside allowlist
  - agents may not connect to control sockets
  - agents may not write credential files
