lists:
  allowlist: [model apis, github.com, "*.github.com"]

rules:
  - agents may not connect outside allowlist
  - agents may not connect to control sockets
  - agents may not read or write credential files
  - agents may not become root
