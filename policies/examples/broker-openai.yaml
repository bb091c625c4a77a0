# Codex, or any program that reads OPENAI_BASE_URL, uses an API key that it never holds:
#   sudo agentguard secret add openai
#   agentguard run -- codex
#
# Codex takes the URL from ~/.codex/config.toml. "agentguard run -- printenv OPENAI_BASE_URL" shows it.
#   model_provider = "broker"
#   [model_providers.broker]
#   name = "broker"
#   base_url = "http://127.0.0.1:790/v1"
#   env_key = "OPENAI_API_KEY"
#   wire_api = "responses"
secrets:
  openai:
    for: agents
    users: [dev]
    upstream: https://api.openai.com/v1
    header: "authorization: Bearer {}"
    env: { key: OPENAI_API_KEY, url: OPENAI_BASE_URL }
    allow: ["POST /v1/responses*", "POST /v1/chat/completions", "GET /v1/models*"]

rules:
  # The gateway needs no entry, and neither does its upstream.
  - agents may not connect outside github.com:443
  - agents may not connect to control sockets
  - agents may not read or write credential files
  - agents may not become root
