title: git

files:
  - path: ./.git/{,worktrees/*/}config.worktree
    tier: worktree
    <<: &settings
      format: git
      mixed: true
      keys:
        - include.path
        - includeIf.*.path
        - alias.*
        - core.fsmonitor
        # The hooks that husky puts there are guarded as those in .git/hooks are.
        - { key: core.hooksPath, matching: '^(?!\.husky/_$)' }
        - core.*Command
        - core.gitProxy
        - core.askPass
        - core.editor
        - core.pager
        - pager.*
        - sequence.editor
        - interactive.diffFilter
        - hook.*.command
        - init.templateDir
        - credential.helper
        - credential.*.helper
        - {
            key: filter.*.clean,
            matching: &other "^(?!git-lfs (clean|smudge|filter-process)( --skip)?( -- %f)?$)",
          }
        - { key: filter.*.smudge, matching: *other }
        - { key: filter.*.process, matching: *other }
        - diff.external
        - diff.*.command
        - diff.*.textconv
        - merge.*.driver
        - "*tool.*.cmd"
        - "*tool.*.path"
        - browser.*.*
        - man.*.*
        - gpg.program
        - gpg.*.program
        - gpg.*.defaultKeyCommand
        - trailer.*.c*d
        - tar.*.command
        - gc.recentObjectsHook
        - uploadpack.packObjectsHook
        - remote.*.uploadpack
        - remote.*.receivepack
        - remote.*.vcs
        - remote.*.proxy
        - { key: remote.*.*url, matching: "^ext::" }
        - { key: submodule.*.update, matching: "^!" }
        - url.*.*insteadOf
        - protocol.allow
        - protocol.*.allow
        - http.proxy
        - http.*.proxy
        - imap.tunnel
        - instaweb.httpd
        - sendemail.*Cmd
        - sendemail.*.*Cmd
        - sendemail.smtpServer
        - sendemail.*.smtpServer
        - lfs.*.path
        - { key: lfs.*.clean, matching: . }
        - { key: lfs.*.smudge, matching: . }
  - { path: "./.git/{,modules/*/,modules/*/*/,modules/*/*/*/}config", tier: local, <<: *settings }
  - { path: "./?*.git/config", tier: local, <<: *settings }
  - { path: "~/{.gitconfig,.config/git/config}", tier: user, <<: *settings }
  - { path: /etc/gitconfig, tier: system, <<: *settings }

  - path: ./{.git/hooks,.husky/_}/{{pre,post}-{commit,applypatch,receive},{commit,prepare-commit,applypatch}-msg,pre-{push,rebase,merge-commit,auto-gc},post-{checkout,merge,rewrite}}
    tier: local
    <<: &hooks
      format: opaque
      hook: true
      # The hooks of Git LFS, whose message differs between releases
      harmlessIf: '^#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 \|\| \{ (echo|printf) >&2( "([\w%''(),./ -]|\\n)+")+; exit 2; \}\ngit lfs [a-z-]+ "\$@"\n?$'
  - {
      path: "./.git/modules/{*,*/*,*/*/*}/hooks/{pre-push,post-{checkout,commit,merge}}",
      tier: local,
      <<: *hooks,
    }

merged: [include, includeIf, credential, url]
