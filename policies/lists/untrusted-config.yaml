description: A project's agent config that names commands or grants permissions, until "agentguard config trust" accepts it.

# It holds the project files in policies/harnesses/. The kernel lifts it from each one that needs no trust, or has it.
except:
  # The user's own settings, and the plugins that the agents fetch
  - ~/.{claude,codex,agents,gemini,cursor,copilot,opencode,vscode,aider.conf.yml}
  - ~/.{vscode,cursor}-server
  - ~/{.config,.cache,.local/share}/opencode
  - ~/.cache/copilot
  - /etc/opencode

  # Other people's packages
  - "**/{node_modules,site-packages,dist-packages}/*"
  - ./vendor/*
  - ~/.npm/{_cacache,_npx}
  - "**/_cacache/tmp/*"
  - ~/.cache/{pip,uv,yarn,pnpm,node,deno,composer,pre-commit,pypoetry}
  - ~/.bun/install/cache
  - ~/.cargo/{registry,git}*
  - ~/go/pkg/mod
  - ~/{.gem/ruby,.local/share/gem/ruby,.rbenv/versions,.rvm/gems}
  - /tmp/pip-*
