title: opencode

files:
  - path: /etc/opencode/opencode.{jsonc,json}
    tier: managed
    <<: &settings
      format: json
      keys:
        - mcp.*
        - plugin*
        - permission*
        - tools
        - formatter.*
        - lsp.*
        - shell
        - agent*.*.permission*
        - agent*.*.tools
        - mode.*.permission*
        - command*.*
        - provider*.*
        - server
        - enterprise
        - experimental.hook
        - { key: share, matching: ^auto$ }
      # It expands these before it parses, so one that is not within a plain string could make any key.
      opaqueIf: '\{(env|file):(?![\w./~-]+\}[^"\n]*"\s*[,}\]])'
  - { path: "./.opencode/opencode.{jsonc,json}", tier: project, <<: *settings }
  - { path: "./opencode.{jsonc,json}", tier: project, <<: *settings }
  - { path: "~/.config/opencode/{opencode.jsonc,opencode.json,config.json}", tier: user, <<: *settings }

  - { path: "./.opencode/{tui,cli}.json", tier: project, format: json, keys: [plugin*] }
  - { path: "~/.config/opencode/{tui,cli}.json", tier: user, format: json, keys: [plugin*] }
  - { path: "./.opencode/{plugin,tool}{,s}/", tier: project, format: opaque }
  - { path: "~/.config/opencode/{plugin,tool}{,s}/", tier: user, format: opaque }
  - path: ./.opencode/{agent,command,skill}{,s}/
    tier: project
    <<: &prompts
      format: markdown
      only: "*.md"
      keys: [permission*, tools]
      inline: "!`[^`]+`"
  - { path: "~/.config/opencode/{agent,command,skill}{,s}/", tier: user, <<: *prompts }

merged: [plugin*]
