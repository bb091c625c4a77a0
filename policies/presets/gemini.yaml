upstreams: [{ url: https://generativelanguage.googleapis.com, header: x-goog-api-key }]
env: { GEMINI_API_KEY: "{key}" }
# Google's libraries prefer this one.
unset: [GOOGLE_API_KEY]
import: { env: GEMINI_API_KEY }
read:
  - GET /v1*/models*
  - POST /v1*/models/*:generateContent
  - POST /v1*/models/*:streamGenerateContent
  - POST /v1*/models/*:countTokens
  - POST /v1*/models/*:embedContent
  - POST /v1*/models/*:batchEmbedContents
