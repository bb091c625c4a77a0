title: Codex

files:
  - { path: /etc/codex/requirements.toml, tier: managed, format: toml, keys: ["*"] }
  - path: /etc/codex/managed_config.toml
    tier: managed
    format: toml
    keys: &settings
      - mcp_servers.*
      - hooks.*
      - notify
      - approval_policy
      - approvals_reviewer
      - sandbox_mode
      - sandbox_workspace_write.*
      - default_permissions
      - permissions.*
      - shell_environment_policy.*
      - agents.*.config_file
      - model_provider
      - model_providers.*
      - "*_base_url"
      - "*_path" # programs, such as js_repl_node_path
      - profile
      - profiles.*
      - plugins.*
      - marketplaces.*
      - otel
  - { path: ./.codex/config.toml, tier: project, format: toml, keys: *settings }
  # In the user's own file, folder trust is a preference: what a folder brings needs trust of its own.
  - { path: ./.codex/config.toml, tier: project, format: toml, keys: [projects.*.trust_level] }
  - { path: "./.codex/{agents,environments}/", tier: project, format: toml, only: "*.toml", keys: *settings }
  - {
      path: ./.codex/environments/,
      tier: project,
      format: toml,
      only: "*.toml",
      keys: [setup, cleanup, actions],
    }
  - { path: "~/.codex/{,*.}config.toml", tier: user, format: toml, keys: *settings }
  - { path: ~/.codex/agents/, tier: user, format: toml, only: "*.toml", keys: *settings }
  - { path: /etc/codex/config.toml, tier: system, format: toml, keys: *settings }

  - { path: ./.codex/hooks.json, tier: project, format: json, keys: [hooks.*] }
  - { path: ~/.codex/hooks.json, tier: user, format: json, keys: [hooks.*] }
  - { path: /etc/codex/hooks.json, tier: system, format: json, keys: [hooks.*] }
  - { path: "./.codex/{.env,rules/}", tier: project, format: opaque }
  - { path: "~/.codex/{.env,rules/}", tier: user, format: opaque }

  # Other harnesses read these skills too, often through a link from .claude/skills.
  - path: ./.agents/skills/
    tier: project
    <<: &skills
      format: markdown
      only: "*.md"
      keys: [hooks, mcpServers, allowed-tools, permissionMode]
      inline: '(?<!\S)!`[^`]+`|```![^`][\s\S]*?```'
  - path: ./.agents/skills/
    tier: project
    format: json
    only: "{plugin,hooks,.mcp,.lsp}.json"
    keys: [hooks, mcpServers, lspServers, "*.command"]
  - { path: ~/.agents/skills/, tier: user, <<: *skills }

merged: [hooks]
