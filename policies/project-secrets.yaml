# The names that often hold a secret, and as often do not. The daemon reads each such file, and clears
# it if its repository holds the same bytes or, with `secretIfToken`, if it holds no token.
title: Secrets

# A wildcard in a name that may be anywhere costs many states.
files:
  - path: "./{.env,.env[._~-]*,.envrc{,.local,.bak,~},.dev.vars{,.production},.flaskenv,.secrets,.pypirc,.netrc}"
    tier: project
    format: secret
  - path: "./{master.key{,.bak,~},production.key,staging.key,terraform.{tfvars,tfstate,tfstate.backup}}"
    tier: project
    format: secret

  - { path: "./{.npmrc,.yarnrc.yml}", tier: project, format: secret, secretIfToken: true }
  - path: ~/{.npmrc,.yarnrc.yml,.m2/settings.xml,.gradle/gradle.properties,.bundle/config,.bunfig.toml,.config/pip/pip.conf,.pip/pip.conf}
    tier: user
    format: secret
    secretIfToken: true
