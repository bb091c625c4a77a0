description: All that agents write about themselves, their logins and settings included.

include:
  # Claude Code replaces ~/.claude.json by way of a lock and a temporary file beside it.
  - ~/.claude
  - ~/.claude.{json*,lock}
  - ~/{.cache,.local/share,.local/state}/claude
  - ~/.cache/claude-cli-nodejs
  - ~/.config/anthropic
  - /tmp/{claude-*,cc-socks}

  - ~/.codex
  - /tmp/codex-*

  - ~/.gemini
  - /tmp/gemini-*

  - ~/{.config,.cache,.local/share,.local/state}/opencode
  - /tmp/{opencode,.bun-*}

  - ~/.copilot
  - ~/.cache/copilot
  - ~/.cursor
  - ~/.config/cursor
  - ~/.aider
  - ~/{.config,.local/share,.local/state}/goose
  - ~/.cline
  - ~/{.config,.cache,.local/share}/amp
  - ~/.qwen
  - ~/.continue
  - ~/.local/share/crush
