# docs/reference/config.md describes these files.
title: Claude Code

files:
  - path: /etc/claude-code/managed-settings.d/
    tier: managed
    format: json
    only: "*.json"
    keys: &settings
      - hooks.*
      - disableAllHooks
      - allowedHttpHookUrls
      - httpHookAllowedEnvVars
      - env.*
      - "*Helper" # apiKeyHelper, otelHeadersHelper, policyHelper, proxyAuthHelper
      - "*AuthRefresh"
      - awsCredentialExport
      - statusLine
      - subagentStatusLine
      - fileSuggestion
      - processWrapper
      - permissions.*
      - autoMode
      - autoMemoryDirectory
      - sandbox.*
      - skipDangerousModePermissionPrompt
      - mcpServers.*
      - enableAllProjectMcpServers
      - enabledMcpjsonServers
      - enabledPlugins.*
      - pluginConfigs.*
      - extraKnownMarketplaces.*
  - { path: /etc/claude-code/managed-settings.json, tier: managed, format: json, keys: *settings }
  - { path: ./.claude/settings.local.json, tier: local, format: json, keys: *settings }
  - { path: ./.claude/settings.json, tier: project, format: json, keys: *settings }
  - { path: ~/.claude/settings.json, tier: user, format: json, keys: *settings }

  - { path: /etc/claude-code/managed-mcp.json, tier: managed, format: json, keys: [mcpServers.*] }
  - path: ~/.claude.json
    tier: local
    format: json
    mixed: true
    perProject: projects
    keys: [mcpServers.*, allowedTools, enabledMcpjsonServers, enableAllProjectMcpServers]
  # Copilot reads this file too, and also takes servers that stand at its top level.
  - { path: ./.mcp.json, tier: project, format: json, keys: [mcpServers.*, "*.command", "*.url"] }
  - path: ~/.claude.json
    tier: user
    format: json
    mixed: true
    keys: [mcpServers.*, env.*, apiKeyHelper, bypassPermissionsModeAccepted]

  - path: ~/.claude/{agents,commands,skills}/
    tier: user
    <<: &prompts
      format: markdown
      only: "*.md"
      keys: [hooks, mcpServers, allowed-tools, permissionMode]
      inline: '(?<!\S)!`[^`]+`|```![^`][\s\S]*?```'
  - { path: "./.claude/{agents,commands,skills}/", tier: project, <<: *prompts }
  # A skill's folder can hold a plugin.
  - path: ./.claude/skills/
    tier: project
    <<: &plugins
      format: json
      only: "{plugin,hooks,.mcp,.lsp}.json"
      keys: [hooks, mcpServers, lspServers, "*.command"]
  - { path: ~/.claude/skills/, tier: user, <<: *plugins }
  - { path: ./.claude/launch.json, tier: project, format: json, keys: [configurations] }
  - { path: ./.claude/hooks/, tier: project, format: opaque }
  - { path: ~/.claude/hooks/, tier: user, format: opaque }

merged: [hooks, permissions.allow, permissions.ask, permissions.deny, permissions.additionalDirectories]

# Its own sandbox mounts over these, and so must create any that is missing.
mountPoints:
  .claude/settings.json: "{}"
  .claude/settings.local.json: "{}"
  .claude/launch.json: "{}"
  .mcp.json: '{ "mcpServers": {} }'
  .claude/agents/: ""
  .claude/commands/: ""
  .claude/hooks/: ""
  .claude/skills/: ""
