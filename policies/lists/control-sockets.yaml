description: Sockets of services that start programs, connect, sign or hand out passwords for whoever asks, outside the caller's neighbourhood.

include:
  # Containers and virtual machines
  - /run/{docker.sock,docker,podman,containerd,crio,buildkit,libvirt,k3s}
  - /run/user/*/{docker.sock,docker,podman,containerd-rootless,buildkit,libvirt}
  - ~/.docker/{desktop,run}
  - /var/snap/lxd/common/lxd/unix.socket
  - /var/lib/{lxd,incus}/unix.socket{,.user}
  - /run/incus
  - /run/snapd.socket
  - 0.0.0.0/0:2375-2376
  - "[::]/0:2375-2376"

  # Service managers and message buses
  - /run/systemd/{private,io.systemd.Manager,machine}
  - /run/dbus/system_bus_socket
  - /run/user/*/{bus,systemd/private,systemd/io.systemd.Manager}
  - /tmp/dbus-*
  - "@/tmp/dbus-*"
  - /run/{ssh-unix-local,tailscale,WSL}
  - /run/user/*/at-spi

  # Key agents and credential caches
  - /tmp/{ssh-*,vscode-{git,ssh-auth}-*.sock}
  - /run/user/*/{gnupg,keyring,gcr,ssh-agent*,openssh_agent,vscode-{git,ssh-auth}-*}
  - ~/.{ssh,gnupg,1password,bitwarden-ssh-agent.sock,git-credential-cache}
  - ~/.cache/git/credential

  # Harnesses' background servers, which would run a later agent's work under an earlier one's limits
  - /tmp/cc-daemon-*
  - ~/.codex/app-server-control

  # Terminals and editors
  - /tmp/{tmux-*,zellij-*,nvim.*,emacs[0-9]*,vscode-ipc-*.sock}
  - /run/screen
  - /run/user/*/{tmux-*,zellij,wezterm,kitty*,nvim.*,emacs,vscode-ipc-*.sock,vscode-*-main.sock}

  # Desktops. Displays from :10 to :999 are left for Xvfb, which tests start for themselves.
  - /tmp/.X11-unix/X{[0-9],10[0-9][0-9]}
  - "@/tmp/.X11-unix/X{[0-9],10[0-9][0-9]}"
  - /run/user/*/{sway-ipc.*,i3,hypr}
