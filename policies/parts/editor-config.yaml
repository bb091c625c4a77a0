# The project config that editors load. They go by a file's mark, which a link or a moved directory would not have.
include:
  - "**/.vscode"
  - "**/.github/hooks"
  - "**/.claude/settings{,.local}.json"
