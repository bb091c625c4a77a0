description: The files in which agents keep their own sign-in tokens.

include:
  - ~/.claude/.credentials.json*
  - ~/.codex/{auth.json*,.credentials.json,.env}
  - ~/.gemini/{oauth_creds,gemini-credentials,{mcp,a2a}-oauth-tokens,google_accounts}.json*
  - ~/.gemini/.env
  - ~/.copilot/{config.json,mcp-oauth-config,mcp-secrets}
  - ~/.config/github-copilot
  - ~/.config/cursor/auth.json
  - ~/.local/share/opencode/{auth,mcp-auth}.json*
  - ~/.aider/oauth-keys.env
  - ~/.config/goose/secrets.yaml
  - ~/.cline/data/{secrets.json,settings/providers.json}
  - ~/.local/share/amp/secrets.json
  - ~/.qwen/{oauth_creds.json*,.env}
