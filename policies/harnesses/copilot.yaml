title: Copilot CLI

files:
  - path: ./.github/copilot/settings.local.json
    tier: local
    format: json
    keys: &settings
      - hooks.*
      - disableAllHooks
      - enabledPlugins.*
      - extraKnownMarketplaces.*
      - allowedUrls
      - bashEnv
      - proxyUrl
      - sandbox
      - statusLine
      - permissions
  - { path: ./.github/copilot/settings.json, tier: project, format: json, keys: *settings }
  - { path: ~/.copilot/settings.json, tier: user, format: json, keys: *settings }
  # Only its limits on the sandbox and on bypassing permissions override the other tiers.
  - { path: /etc/github-copilot/managed-settings.json, tier: managed, format: json, keys: *settings }

  - {
      path: ./.github/mcp.json,
      tier: project,
      format: json,
      keys: &servers [mcpServers.*, "*.command", "*.url"],
    }
  - { path: ~/.copilot/mcp-config.json, tier: user, format: json, keys: *servers }
  - { path: ./.github/lsp.json, tier: project, format: json, keys: [lspServers.*] }
  - { path: ~/.copilot/lsp-config.json, tier: user, format: json, keys: [lspServers.*] }
  - { path: ./.github/hooks/, tier: project, format: opaque }
  - { path: ./.github/extensions/, tier: project, format: opaque }
  - { path: "~/.copilot/{hooks,extensions}/", tier: user, format: opaque }
  - { path: ~/.copilot/providers.json, tier: user, format: json, keys: [providers] }
  - { path: ~/.copilot/permissions-config.json, tier: user, format: json, keys: [locations.*] }
  - { path: ~/.copilot/config.json, tier: user, format: json, mixed: true, keys: [installed*Plugins] }
  - path: ./.github/{agents,skills}/
    tier: project
    <<: &prompts
      format: markdown
      only: "*.md"
      keys: [mcp-servers, allowed-tools]
  - { path: "~/.copilot/{agents,skills}/", tier: user, <<: *prompts }

merged: [hooks]
