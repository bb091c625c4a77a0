# Other people's packages, and the caches that hold them.
include:
  - "**/{node_modules,site-packages,dist-packages}/*"
  - ./vendor/*
  - ~/.npm/{_cacache,_npx}
  - "**/_cacache/tmp/*" # npm unpacks here, and agents' own sandboxes make it move its cache
  - ~/.cache/{pip,uv,yarn,pnpm,node,deno,composer,pre-commit,pypoetry,opencode,copilot}
  - ~/.bun/install/cache
  - ~/.cargo/{registry,git}* # cargo makes each under a longer name, then renames it
  - ~/go/pkg/mod
  - ~/{.gem/ruby,.local/share/gem/ruby,.rbenv/versions,.rvm/gems}
  - /tmp/pip-*
  # The plugins that the agents clone or unpack as they start
  - ~/{.claude/plugins/marketplaces,.codex/.tmp}
