# Each pattern is a program or a script, and covers all beneath it.
# `python -m NAME` counts as the script /site-packages/NAME.
# In `node node_modules/.bin/NAME`, the kernel sees the link and not its target.
include:
  claude:
    - "**/{bin,node_modules/.bin}/claude"
    - "**/@anthropic-ai/claude-code{,-linux-*}"
    - "**/@anthropic-ai/claude-agent-sdk{,-linux-*}"
    - "**/claude_agent_sdk/_bundled"
    - ~/.local/share/claude/versions
    - ~/.claude/remote/ccd-cli
    - "**/extensions/anthropic.claude-code-*/resources/native-binary"
    - "**/{Caskroom,mise/installs}/{claude,claude-code}"
  codex:
    - "**/{bin,node_modules/.bin}/codex"
    - "**/@openai/codex{,-linux-*}"
    - ~/.codex/packages/standalone
    - "**/extensions/openai.chatgpt-*/bin"
    - "**/{Caskroom,mise/installs}/codex"
  gemini:
    - "**/{bin,node_modules/.bin}/gemini"
    - "**/@google/gemini-cli"
  qwen:
    - "**/{bin,node_modules/.bin}/qwen"
    - "**/@qwen-code/qwen-code"
  copilot:
    - "**/{bin,node_modules/.bin}/copilot"
    - "**/@github/copilot{,-linux-*}"
    - "**/Caskroom/copilot-cli"
  # The command line, and the editor with its terminals
  cursor:
    - ~/.local/share/cursor-agent/versions
    - ~/.cursor-server/bin
    - "**/share/cursor/cursor"
    - "**/[Cc]ursor*.AppImage"
    - "**/Caskroom/cursor-cli"
  opencode:
    - "**/{bin,node_modules/.bin}/opencode"
    - "**/node_modules/opencode-{ai,linux-*}"
    - "**/mise/installs/opencode"
  aider:
    - "**/bin/aider"
    - "**/site-packages/aider"
  goose:
    - "**/bin/{goose,goosed}"
  cline:
    - "**/node_modules/{,.bin/}cline"
    - "**/@cline/cli-linux-*"
  amp:
    - "**/@sourcegraph/amp"
    - "**/@ampcode/cli{,-linux-*}"
    - "**/node_modules/.bin/amp"
    - ~/.amp/bin/amp
  continue:
    - "**/@continuedev/cli"
  crush:
    - "**/bin/crush"
    - "**/@charmland/crush"
    - "**/mise/installs/crush"
except:
  # A database migration tool of the same name.
  - "**/go/bin/goose"
