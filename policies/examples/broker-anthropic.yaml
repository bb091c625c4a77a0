# Claude Code uses an API key that it never holds:
#   sudo agentguard secret add anthropic
#   agentguard run -- claude
secrets:
  anthropic:
    for: agents
    users: [dev]
    upstream: https://api.anthropic.com
    header: x-api-key
    # Claude Code would ask you to approve each run's new handle if it came in ANTHROPIC_API_KEY.
    env: { key: ANTHROPIC_AUTH_TOKEN, url: ANTHROPIC_BASE_URL }
    allow: ["POST /v1/messages*", "GET /v1/models*"]

environment:
  drop: [ANTHROPIC_API_KEY]

rules:
  # The gateway needs no entry, and neither does its upstream.
  - agents may not connect outside github.com:443
  - agents may not connect to control sockets
  - agents may not read or write credential files
  - agents may not become root
