upstreams: [{ url: https://api.anthropic.com, header: x-api-key }]
# Claude Code would ask its user to approve each run's new handle if that came in ANTHROPIC_API_KEY.
env: { ANTHROPIC_AUTH_TOKEN: "{key}" }
unset: [ANTHROPIC_API_KEY]
import: { env: ANTHROPIC_API_KEY }
read: [POST /v1/messages, POST /v1/messages/count_tokens, GET /v1/models*]
write: ["* /v1/messages/batches*", "* /v1/files*"]
