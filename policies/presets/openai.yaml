upstreams: [{ url: https://api.openai.com, header: "authorization: Bearer {}" }]
env: { OPENAI_API_KEY: "{key}", CODEX_API_KEY: "{key}" }
import: { env: OPENAI_API_KEY }
read:
  - POST,WEBSOCKET /v1/responses
  - POST /v1/responses/compact
  - POST /v1/chat/completions
  - POST /v1/embeddings
  - GET /v1/models*
write: ["* /v1/responses/*", "* /v1/files*", "* /v1/batches*"]
