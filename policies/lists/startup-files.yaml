description: Files that make something run later, outside the agent's neighbourhood. Forbid writing them, not reading.

include:
  # Shells
  - ~/.{profile,bashrc,bashrc.d,bash_profile,bash_login,bash_logout,bash_aliases,bash_completion,inputrc}
  - ~/.{zshenv,zprofile,zshrc,zlogin,zlogout,cshrc,tcshrc}
  - ~/.oh-my-zsh/custom
  - ~/.config/{fish,zsh,direnv,mise}
  - ~/.local/share/{direnv/allow,bash-completion}
  - ~/{.cargo/env,.nvm/nvm.sh,.local/bin/env}

  # Sessions and services
  - ~/.{xprofile,xinitrc,xsession,Xsession,xsessionrc,pam_environment}
  - ~/.config/{systemd,autostart,environment.d}
  - ~/.local/share/{systemd,applications,dbus-1}
  - /run/user/*/{dbus-1/services,systemd/{user*,transient,generator*}}

  # Settings that name commands
  - ~/.ssh/*
  - ~/.gnupg/{gpg,gpg-agent,scdaemon,dirmngr}.conf
  - ~/.gitconfig
  - ~/.config/git/config
  - ~/.cargo/config{,.toml}
  - ~/.{vimrc,gvimrc,exrc,vim,emacs,emacs.el,emacs.d,tmux.conf,psqlrc}
  - ~/.config/{vim,nvim,emacs,tmux}
  - ~/.config/Code/User/{settings,tasks}.json

  # Projects. `git init` makes the hooks directory, so only what is in it is listed.
  - "**/*.git/hooks/*"
  - ./.git/hooks/*
  - ./.vscode/{tasks,settings,launch}.json

  # Submodules' hooks go by name, because a submodule or a branch can be called "hooks".
  - "**/*.git/{,worktrees/*/}modules/*/**/hooks/{pre-*,post-*,p4-*,*-msg,update,proc-receive}"
  - "**/*.git/{,worktrees/*/}modules/*/**/hooks/{push-to-checkout,reference-transaction}"
  - "**/*.git/{,worktrees/*/}modules/*/**/hooks/{sendemail-validate,fsmonitor-watchman}"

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
