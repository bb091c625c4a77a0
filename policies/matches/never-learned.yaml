# A learned tag on one of these would fall on all that a person or the machine does.
include:
  # Init and service managers
  - "**/{systemd,systemd-executor,init,runit,runsv,runsvdir,s6-svscan,s6-supervise,supervisord,tini,dumb-init}"
  - "**/{bin,sbin}/{cron,crond,atd,dockerd,containerd,conmon,podman,dbus-daemon,dbus-broker-launch}"
  - "**/bin/containerd-shim*"
  # Logins and desktops
  - "**/{sshd,sshd-session,dropbear,mosh-server,tailscaled}"
  - "**/{bin,sbin}/{login,agetty,su,sudo,doas,gdm,gdm3,sddm,lightdm}"
  - "**/bin/{gnome-shell,plasmashell,ksmserver,xfce4-session,sway,i3,Hyprland}"
  - "**/libexec/{gdm-*,gnome-session-*}"
  # Shells, since a login shell can look like any other
  - "**/bin/{sh,bash,dash,ash,zsh,ksh,ksh93,mksh,csh,tcsh,fish,nu,elvish,xonsh,pwsh,busybox}"
  # Terminals
  - "**/{gnome-terminal-server,ptyxis-agent}"
  - "**/bin/{xterm,konsole,kgx,ptyxis,alacritty,kitty,foot,ghostty,wezterm-gui,tilix,terminator,urxvt,st,ttyd}"
  - "**/bin/{xfce4-terminal,mate-terminal,lxterminal,qterminal}"
  - "**/warp-terminal/warp"
  # Multiplexers
  - "**/bin/{tmux,screen,screen-*,zellij,wezterm-mux-server,dtach,abduco}"
  # Copiers and unpackers, which write the files that a build does, and would be stopped half way
  - "**/bin/{cp,mv,install,tar,bsdtar,cpio,unzip,7z,rsync,scp}"
