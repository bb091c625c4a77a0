description: Each .vscode folder but the workspace's own. Many repositories hold one, and an editor loads only that of the folder it opens.

include:
  - "**/.vscode"

except:
  - ./.vscode
