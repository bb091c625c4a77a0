description: Agents' settings that run commands or grant permissions, such as hooks, MCP servers, plugins and approval modes.

include:
  - (all config)
  - ~/.gemini/trustedFolders.json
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

  # Continue and Crush
  - ~/.continue/{config.{yaml,json,ts},permissions.yaml,settings{,.local}.json,.env,mcpServers,agents,assistants,skills}
  - ~/.local/share/crush/crush{.json,rc}

unless:
  - facts: in-place
    means: it lies in a dependency tree
    include: [(dependency trees)]
  - facts: save
    means: the file also holds state, and a change to its entries is undone
    include: [(mixed files)]
  - facts: remove|move
    means: it is removed with its repository
    include: [(mixed project files)]

  - facts: save|remove guarded tool
    means: no harness would load it untrusted, and the writer is git or another tool
    include: [(project config), "**/.github/copilot"]
    except: [(config outside projects)]
  - facts: symlink|move guarded tool
    means: the same holds, and it is a link or a directory that moves
    include: [(project config)]
    except: [(config outside projects), (editor config)]
  - facts: save guarded harness absent|cleared|agent-made
    means: no harness would load it untrusted, and a harness saves it without losing what it could not read
    include: [(project config)]
    except: [(config outside projects)]
  - facts: save guarded harness
    means: a harness saves its settings, and a change to their entries is undone
    include: [(user settings)]
  - facts: save harness absent continue
    means: Continue does not start until it has made the file
    include: [~/.continue/permissions.yaml]
  - facts: save trusting harness
    means: a harness saves its own folder trust, and a rule guards what it would then load
    include: ["~/.{gemini,qwen}/trustedFolders.json"]
