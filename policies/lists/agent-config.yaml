description: Agents' settings that run commands or grant permissions, such as hooks, MCP servers, plugins and approval modes.

# Beside these, it holds every file in policies/harnesses/ that only configures.
include:
  - /etc/{claude-code,codex,gemini-cli,github-copilot,cursor,opencode}
  - "**/.github/copilot"
  - ~/.copilot/installed-plugins

  # Qwen Code
  - "**/.qwen/{settings.json,commands,agents,skills,extensions,policies,.env}"
  - ~/.qwen/trustedFolders.json
  - /etc/qwen-code

  # goose, Cline and Amp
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
  - "**/{node_modules,site-packages,dist-packages}/*"
  - ./vendor/*
  - ~/.npm/{_cacache,_npx}
  - "**/_cacache/tmp/*" # npm unpacks here, and agents' own sandboxes make it move its cache
  - ~/.cache/{pip,uv,yarn,pnpm,node,deno,composer,pre-commit,pypoetry}
  - ~/.bun/install/cache
  - ~/.cargo/{registry,git}* # cargo makes each under a longer name, then renames it
  - ~/go/pkg/mod
  - ~/{.gem/ruby,.local/share/gem/ruby,.rbenv/versions,.rvm/gems}
  - /tmp/pip-*

  # The plugins that the agents clone or unpack as they start
  - ~/{.claude/plugins/marketplaces,.codex/.tmp,.cache/copilot}
