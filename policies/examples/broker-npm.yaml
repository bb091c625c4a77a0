# An agent installs from a private registry, with a token that it never holds, and cannot publish:
#   sudo agentguard secret add npm
#   agentguard run -- npm install
secrets:
  npm:
    for: agents
    users: [dev]
    upstream: https://npm.corp.example
    header: "authorization: Bearer {}"
    env:
      url: npm_config_registry
      # npm sends this as a header with each request. Unlike the name below, it passes through sh and make.
      key: npm_config_otp
      set:
        "npm_config_//{host}/:_authToken": "{key}"
        # A package's record and a lock file name the registry itself. This sends those downloads here too.
        npm_config_replace_registry_host: npm.corp.example
    allow: ["GET /*", "POST /-/npm/v1/security/*"]

rules:
  - agents may not connect outside model apis
  - agents may not connect to control sockets
  - agents may not read or write credential files
  - agents may not become root
