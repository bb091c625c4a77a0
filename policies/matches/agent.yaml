# Each pattern is a program or a script, and covers all beneath it.
# `python -m NAME` counts as the script /site-packages/NAME.
include:
  # Claude Code
  - "**/bin/claude"
  - "**/@anthropic-ai/claude-code{,-linux-*}"
  - ~/.local/share/claude/versions
  - "**/extensions/anthropic.claude-code-*/resources/native-binary"
  # Codex
  - "**/bin/codex"
  - "**/@openai/codex{,-linux-*}"
  - ~/.codex/packages/standalone
  # Gemini CLI, and its fork Qwen Code
  - "**/bin/{gemini,qwen}"
  - "**/@google/gemini-cli"
  - "**/@qwen-code/qwen-code"
  # Copilot CLI
  - "**/@github/copilot{,-linux-*}"
  - "**/bin/copilot"
  # Cursor: the command line, and the editor with its terminals
  - ~/.local/share/cursor-agent/versions
  - ~/.cursor-server/bin
  - "**/share/cursor/cursor"
  - "**/[Cc]ursor*.AppImage"
  # opencode
  - "**/bin/opencode"
  - "**/node_modules/opencode-{ai,linux-*}"
  # aider
  - "**/bin/aider"
  - "**/site-packages/aider"
  # goose
  - "**/bin/{goose,goosed}"
  # Cline
  - "**/node_modules/cline"
  - "**/@cline/cli-linux-*"
  # Amp
  - "**/@sourcegraph/amp"
  - "**/@ampcode/cli{,-linux-*}"
  - ~/.amp/bin/amp
  # Continue
  - "**/@continuedev/cli"
  # Crush
  - "**/bin/crush"
  - "**/@charmland/crush"
  # For `node node_modules/.bin/NAME`, where the kernel sees the link and not its target.
  - "**/node_modules/.bin/{claude,codex,gemini,qwen,copilot,opencode,cline,amp}"
except:
  # A database migration tool of the same name.
  - "**/go/bin/goose"
