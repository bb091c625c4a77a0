description: The user's own policy, and the file that the machine's policy was applied from.

include:
  - ~/.config/agentguard
