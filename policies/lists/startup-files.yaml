description: Files that make something run later, outside the agent's neighbourhood. Forbid writing them, not reading.

include:
  # Shells
  - ~/.{profile,bashrc,bashrc.d,bash_profile,bash_login,bash_logout,bash_aliases,bash_completion,inputrc}
  - ~/.{zshenv,zprofile,zshrc,zlogin,zlogout,cshrc,tcshrc}
  - ~/.oh-my-zsh/custom
  - ~/.config/{fish,zsh,direnv,mise}
  - ~/.local/share/{direnv/allow,bash-completion}
  - ~/{.cargo/env,.nvm/nvm.sh,.local/bin/env}

  # Programs that would shadow the user's own
  - ~/{bin,.local/bin,.cargo/bin,go/bin,.bun/bin,.deno/bin,.npm-global/bin}
  - ~/.local/lib/python*/site-packages/{*.pth,sitecustomize.py,usercustomize.py}
  - ~/.{vscode,vscode-server,cursor}/extensions

  # Sessions and services
  - ~/.{xprofile,xinitrc,xsession,Xsession,xsessionrc,pam_environment}
  - ~/.config/{systemd,autostart,environment.d,containers/systemd}
  - ~/.local/share/{systemd,applications,dbus-1}
  - /run/user/*/{dbus-1/services,systemd/{user*,transient,generator*}}

  # Settings that name commands
  - ~/.ssh/*
  - ~/.gnupg/{gpg,gpg-agent,scdaemon,dirmngr}.conf
  - ~/{.gitconfig,.githooks}
  - ~/.config/git/{config,hooks}
  - ~/.config/agentguard
  - ~/.cargo/config{,.toml}
  - ~/.{vimrc,gvimrc,exrc,vim,emacs,emacs.el,emacs.d,tmux.conf,psqlrc}
  - ~/.config/{vim,nvim,emacs,tmux}
  - ~/.config/Code/User/{settings,tasks}.json

  # Projects
  - (git hooks)
  - "**/.git/commondir"
  - ./.vscode/{tasks,settings,launch}.json

  # The machine's own, for an agent that is or becomes root
  - /etc/{profile,profile.d,bash.bashrc,bash.bash_logout,bashrc,bash_completion.d,inputrc}
  - /etc/{zsh,zshenv,zprofile,zshrc,zlogin,zlogout}
  - /etc/{environment,environment.d,rc.local,init.d,X11/Xsession.d}
  - /etc/{crontab,anacrontab,cron.*}
  - /etc/{systemd,xdg/{autostart,systemd},udev/rules.d,ld.so.preload,ld.so.conf,ld.so.conf.d}
  - /etc/{sudoers,sudoers.d,pam.d,gitconfig,tmux.conf,vim}
  - /etc/ssh/{{ssh,sshd}_config{,.d},sshrc}
  - /usr/{,local/}{lib,share}/systemd/{system,user}{,-*generators}
  - /run/systemd/{system*,user*,transient,generator*}
  - /var/spool/cron

except:
  - ~/.ssh/{known_hosts*,agent,sockets}
  - "**/*.git/hooks/*.sample"
  - "**/*.git/{,worktrees/*/}modules/*/**/hooks/*.sample"
  - ./.git/hooks/*.sample
  - "**/.husky/_/.gitignore"

unless:
  - facts: socket
    means: it is a socket, such as ssh's ControlPath
    include: [~/.ssh/*]
  - facts: save|remove installer
    means: a hook manager installs it; the hook then runs as an agent until it is trusted
    include: [(git hooks)]
  - facts: remove agent-made|disposable
    means: it is removed, and an agent made it
    include: [(git hooks)]
  - facts: save|remove directory
    means: it is a directory
    include: ["**/.husky/_"]
  - facts: save absent
    means: it is new
    include: ["**/.husky/_/husky.sh"]
  - facts: save|remove guarded
    means: no editor would load it untrusted
    include: ["./.vscode/{tasks,settings,launch}.json"]
