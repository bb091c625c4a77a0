# Claude Code uses an API key that it never holds:
#   sudo agentguard secret add anthropic
#   agentguard run -- claude
secrets:
  anthropic:
    for: agents
    users: [dev]
    upstream: https://api.anthropic.com
    header: x-api-key
    env: { key: ANTHROPIC_API_KEY, url: ANTHROPIC_BASE_URL }
    allow: ["POST /v1/messages*", "GET /v1/models*"]

rules:
  # The gateway needs no entry, and neither does its upstream.
  - agents may not connect outside github.com:443
  - agents may not connect to control sockets
  - agents may not read or write credential files
  - agents may not become root
