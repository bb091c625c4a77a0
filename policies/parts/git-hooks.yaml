include:
  # `git init` makes the hooks directory, so only what is in it is listed.
  - "**/*.git/hooks/*"
  - ./.git/hooks/*
  - "**/.husky/_"

  # Submodules' hooks go by name, because a submodule or a branch can be called "hooks".
  - "**/*.git/{,worktrees/*/}modules/*/**/hooks/{pre-*,post-*,p4-*,*-msg,update,proc-receive}"
  - "**/*.git/{,worktrees/*/}modules/*/**/hooks/{push-to-checkout,reference-transaction}"
  - "**/*.git/{,worktrees/*/}modules/*/**/hooks/{sendemail-validate,fsmonitor-watchman}"
