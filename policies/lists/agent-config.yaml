description: Agents' settings that run commands or grant permissions, such as hooks, MCP servers, plugins and approval modes.

include:
  # Claude Code
  - "**/.claude/{settings.json,settings.local.json,hooks,agents,commands,skills}"
  - "**/.mcp.json"
  - /etc/claude-code

  # Codex
  - "**/.codex/{config.toml,hooks.json,rules,.env}"
  - "**/.agents/skills"
  - /etc/codex

  # Gemini CLI and Qwen Code
  - "**/{.gemini,.qwen}/{settings.json,commands,agents,skills,extensions,policies,.env}"
  - ~/{.gemini,.qwen}/trustedFolders.json
  - /etc/{gemini-cli,qwen-code}

  # GitHub Copilot and VS Code
  - "**/.github/{copilot,hooks,mcp.json}"
  - "**/.vscode/{settings,tasks,mcp}.json"
  - ~/.copilot/{settings,mcp-config,lsp-config,providers,permissions-config}.json
  - ~/.copilot/{hooks,extensions,agents,skills,installed-plugins}
  - ~/.config/Code/User/{settings,mcp}.json
  - /etc/github-copilot

  # Cursor
  - "**/.cursor/{hooks,mcp,permissions,sandbox,cli}.json"
  - /etc/cursor

  # opencode
  - "**/opencode.{json,jsonc}"
  - "**/.opencode/{plugin,tool,agent,command,skill}{,s}"
  - ~/.config/opencode/{plugin,tool,agent,command,skill}{,s}
  - /etc/opencode

  # aider, goose, Cline and Amp
  - "**/.aider.conf.yml"
  - ~/.config/goose/{config,permission}.yaml
  - "**/.cline/{hooks,plugins,cron,agents,skills}"
  - "**/.clinerules/hooks"
  - ~/.cline/data/settings/{global-settings,cline_mcp_settings}.json
  - ~/Documents/Cline/Hooks
  - "**/.amp/settings.json"
  - ~/.config/amp/settings.json
  - /etc/ampcode

except:
  # Other people's packages
  - "**/{node_modules,site-packages}/*"
  - ./vendor/*
  - ~/.npm/{_cacache,_npx}
  - "**/_cacache/tmp/*" # npm unpacks here, and agents' own sandboxes make it move its cache
  - ~/.cache/{pip,uv,yarn,pnpm,node,deno,composer,pre-commit}
  - ~/.bun/install/cache
  - ~/.cargo/{registry,git}* # cargo makes each under a longer name, then renames it
  - ~/go/pkg/mod
  - /tmp/pip-*
