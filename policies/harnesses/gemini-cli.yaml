title: Gemini CLI

files:
  - path: /etc/gemini-cli/settings.json
    tier: managed
    format: json
    keys: &settings
      - hooks.*
      - hooksConfig
      - autoAccept
      - tools.autoAccept
      - mcpServers.*
      - mcp.serverCommand
      - mcp.allowed
      - admin.mcp
      - tools.*Command
      - tools.allowed
      - tools.core
      - tools.sandbox*
      - tools.shell.pager
      - general.defaultApprovalMode
      - "*policyPaths"
      - security.folderTrust
      - security.toolSandboxing
      - security.environmentVariableRedaction
      - security.allowedEnvironmentVariables
      - context.includeDirectories
      - advanced.excludedEnvVars
      - agents.overrides
      - experimental.extensionRegistryURI
      - experimental.gemmaModelRouter
      - telemetry.otlpEndpoint
      - telemetry.outfile
  - { path: ./.gemini/settings.json, tier: project, format: json, keys: *settings }
  - { path: ~/.gemini/settings.json, tier: user, format: json, keys: *settings }
  - { path: /etc/gemini-cli/system-defaults.json, tier: system, format: json, keys: *settings }

  - { path: /etc/gemini-cli/policies/, tier: managed, format: opaque }
  - { path: "./.gemini/{.env,policies/,extensions/}", tier: project, format: opaque }
  - { path: "~/.gemini/{.env,policies/}", tier: user, format: opaque }
  - path: ~/.gemini/extensions/
    tier: user
    format: json
    only: "{gemini-extension,hooks}.json"
    keys: [mcpServers.*, hooks.*]

  - path: ./.gemini/commands/
    tier: project
    <<: &commands
      format: toml
      only: "*.toml"
      keys: [{ key: prompt, matching: '!\{' }]
  - { path: ~/.gemini/commands/, tier: user, <<: *commands }
  - path: ./.gemini/{agents,skills}/
    tier: project
    <<: &agents
      format: markdown
      only: "*.md"
      keys: [mcp*, auth, agent_card*]
  - { path: "~/.gemini/{agents,skills}/", tier: user, <<: *agents }

merged: [hooks, policyPaths, context.includeDirectories]
