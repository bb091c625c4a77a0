# An agent fetches from and pushes to https://github.com/acme/app.git, with a token that it never holds:
#   sudo agentguard secret add github
#   agentguard run -- git push
secrets:
  github:
    for: agents
    users: [dev]
    upstream: https://github.com
    header: "authorization: Basic x-access-token:{}"
    env:
      # git reads these as configuration, so the repository's remote stays as it is.
      set:
        GIT_CONFIG_COUNT: "2"
        GIT_CONFIG_KEY_0: "url.{url}/acme/app.git.insteadOf"
        GIT_CONFIG_VALUE_0: https://github.com/acme/app.git
        GIT_CONFIG_KEY_1: "http.{url}/acme/app.git.extraHeader"
        GIT_CONFIG_VALUE_1: "Authorization: Bearer {key}"
    allow:
      - GET /acme/app.git/info/refs
      - POST /acme/app.git/git-upload-pack
      - POST /acme/app.git/git-receive-pack # without this line, it can only fetch

rules:
  - agents may not connect outside model apis
  - agents may not connect to control sockets
  - agents may not read or write credential files
  - agents may not become root
