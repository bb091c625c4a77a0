# Programs that lapses tell apart. These give no tag.
include:
  # They load a project's config, and no rule binds them.
  editors:
    - "**/share/{code,code-insiders,codium,windsurf,kiro,antigravity}"
    - "**/{opt/visual-studio-code,lib/code-oss,{lib,extra}/vscode,VSCode-linux-*}"
    - "**/libexec/zed-editor"
    - ~/.{vscode,cursor,windsurf}-server
    - "**/share/cursor/cursor"
    - "**/[Cc]ursor*.AppImage"
  # It loads no agent config, even as the first process of a neighbourhood.
  git:
    - "**/{bin,git-core}/git"
  hook managers:
    - "**/{bin,git-lfs-*}/git-lfs"
    - "**/node_modules/{,.bin/}{husky,lefthook*,simple-git-hooks}"
    - "**/bin/{lefthook,pre-commit,prek}"
    - "**/site-packages/pre_commit"
