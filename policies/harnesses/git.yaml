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
        - core.hooksPath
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
        - filter.*.clean
        - filter.*.smudge
        - filter.*.process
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
  - { path: "./.git/{,modules/*/,modules/*/*/,modules/*/*/*/}config", tier: local, <<: *settings }
  - { path: "./?*.git/config", tier: local, <<: *settings }
  - { path: "~/{.gitconfig,.config/git/config}", tier: user, <<: *settings }
  - { path: /etc/gitconfig, tier: system, <<: *settings }

merged: [include, includeIf, credential, url]
