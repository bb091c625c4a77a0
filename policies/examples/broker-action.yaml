# The agents of the release group can deploy to staging, and never see the token:
#   sudo agentguard secret add deploy
#   agentguard run -- agentguard do deploy env=staging version=1.4.2
actions:
  deploy:
    for: agents
    groups: [release]
    run: [/usr/local/bin/deploy, --env, "{env}", "--version={version}"]
    args:
      env: { enum: [staging] }
      version: { pattern: '^\d+\.\d+\.\d+$' }
    user: deployer
    secrets: { DEPLOY_TOKEN: deploy }
    timeout: 10m

rules:
  - agents may not connect outside model apis
  - agents may not connect to control sockets
  - agents may not become root
