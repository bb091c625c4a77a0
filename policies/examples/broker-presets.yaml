# Agents use Claude, GitHub and AWS at their own URLs, with keys that they never hold:
#   agentguard secret import github      and the same for the others, with no root
#   agentguard run -- claude
secrets:
  anthropic: { preset: anthropic, users: [dev] }
  aws: { preset: aws, users: [dev] }
  github:
    preset: github
    users: [dev]
    access: write
    push: ["refs/heads/agent/*"]
    ask: true

rules:
  # An intercepted host needs no entry. With one, it can also be reached with no secret.
  - agents must ask to connect outside github.com:443
  - agents may not connect to control sockets
  - agents may not read or write credential files
  - agents may not become root
