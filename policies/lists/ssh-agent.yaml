description: The sockets of ssh's key agents, which sign for any host that the user's keys open.

include:
  - /tmp/{ssh-*,vscode-ssh-auth-*.sock}
  - /run/user/*/{keyring/ssh,gcr/ssh,ssh-agent*,openssh_agent,vscode-ssh-auth-*,gnupg/{,d.*/}S.gpg-agent.ssh}
  - ~/.{ssh/agent,gnupg/S.gpg-agent.ssh,1password/agent.sock,bitwarden-ssh-agent.sock}
