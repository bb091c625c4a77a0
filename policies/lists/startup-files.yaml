description: Files that make something run later, outside the agent's neighbourhood. Forbid writing them, not reading.

include:
  # Shells
  - ~/.{profile,bashrc,bashrc.d,bash_profile,bash_login,bash_logout,bash_aliases,bash_completion}
  - ~/.{zshenv,zprofile,zshrc,zlogin,zlogout,cshrc,tcshrc}
  - ~/.oh-my-zsh/custom
  - ~/.config/{fish,zsh,direnv}
  - ~/.local/share/{direnv/allow,bash-completion}
  - ~/{.cargo/env,.nvm/nvm.sh,.local/bin/env}

  # Sessions and services
  - ~/.{xprofile,xinitrc,xsession,xsessionrc,pam_environment}
  - ~/.config/{systemd,autostart,environment.d}
  - ~/.local/share/{systemd,applications,dbus-1}

  # Settings that name commands
  - ~/.ssh/*
  - ~/.gnupg/{gpg,gpg-agent}.conf
  - ~/.gitconfig
  - ~/.config/git/config
  - ~/.cargo/config{,.toml}
  - ~/.{vimrc,vim,emacs,emacs.d,tmux.conf}
  - ~/.config/{nvim,emacs,tmux}
  - ~/.config/Code/User/{settings,tasks}.json

  # Projects. `git init` makes the hooks directory, so only what is in it is listed.
  - "**/*.git/hooks/*"
  - "**/.git/modules/{*,*/*}/hooks/*"
  - ./.git/hooks/*
  - ./.vscode/{tasks,settings,launch}.json

  # The machine's own, for an agent that is or becomes root
  - /etc/{profile,profile.d,bash.bashrc,bashrc,zsh,environment,environment.d,rc.local,init.d}
  - /etc/{crontab,anacrontab,cron.*}
  - /etc/{systemd,xdg/autostart,udev/rules.d,ld.so.preload,ld.so.conf,ld.so.conf.d}
  - /etc/{sudoers,sudoers.d,pam.d,gitconfig}
  - /etc/ssh/{sshd_config,sshd_config.d,sshrc}
  - /usr/{lib,local/lib}/systemd/{system,user}
  - /run/systemd/{system,user}*
  - /run/user/*/systemd/{user*,transient,generator*}
  - /var/spool/cron

except:
  - ~/.ssh/{known_hosts*,agent,sockets}
  - "**/*.git/hooks/*.sample"
  - "**/.git/modules/{*,*/*}/hooks/*.sample"
  - ./.git/hooks/*.sample
