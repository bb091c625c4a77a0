title: Cursor

files:
  - { path: /etc/cursor/hooks.json, tier: managed, format: json, keys: [hooks.*] }
  - { path: ./.cursor/hooks.json, tier: project, format: json, keys: [hooks.*] }
  - { path: ~/.cursor/hooks.json, tier: user, format: json, keys: [hooks.*] }

  - { path: ./.cursor/mcp.json, tier: project, format: json, keys: [mcpServers.*] }
  - { path: ~/.cursor/mcp.json, tier: user, format: json, keys: [mcpServers.*] }
  - { path: "./.cursor/{permissions,sandbox}.json", tier: project, format: json, keys: ["*"] }
  - { path: "~/.cursor/{permissions,sandbox}.json", tier: user, format: json, keys: ["*"] }

  - { path: ./.cursor/worktrees.json, tier: project, format: json, keys: [setup-worktree*] }
  - { path: ./.cursor/cli.json, tier: project, format: json, keys: [permissions.*] }
  - path: ~/{.cursor,.config/cursor}/cli-config.json
    tier: user
    format: json
    mixed: true
    keys: [permissions.*, statusLine, { key: approvalMode, matching: "^(?!allowlist$)" }]

merged: [hooks, mcpAllowlist, terminalAllowlist, autoRun]
