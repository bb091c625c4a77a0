title: VS Code

files:
  - path: ./.vscode/settings.json
    tier: project
    <<: &settings
      format: json
      dottedKeys: true
      keys:
        - chat.permissions
        - chat.**.*autoApprove*
        - chat.hookFilesLocations
        - chat.agent.sandbox
        - mcp
        - task.allowAutomaticTasks
        - security.workspace.trust
        - http.proxy*
        - terminal.integrated.env
        - terminal.integrated.*Profile*
        - terminal.integrated.shell
        - terminal.integrated.shellArgs
        - typescript.tsdk
        # How extensions name the programs that they run
        - { key: "**.*path", matching: . }
        - { key: "**.*command", matching: . }
        - { key: "**.*executable", matching: . }
        - { key: "**.runtime", matching: . }
  - { path: ~/.config/Code/User/settings.json, tier: user, <<: *settings }

  - { path: ./.vscode/mcp.json, tier: project, format: json, keys: &servers [servers.*, inputs] }
  - { path: ~/.config/Code/User/mcp.json, tier: user, format: json, keys: *servers }
  - {
      path: ./.vscode/tasks.json,
      tier: project,
      format: json,
      keys: &tasks [tasks, command, args, options, linux],
    }
  - { path: ~/.config/Code/User/tasks.json, tier: user, format: json, keys: *tasks }
  - { path: ./.vscode/launch.json, tier: project, format: json, keys: [configurations] }

merged: [tasks, inputs]
