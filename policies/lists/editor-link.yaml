description: The loopback port on which an editor serves the agents in its terminal.

include:
  # No server answers for this name. The daemon gives it to that one port, for each agent's tree.
  - editor.localhost
