title: aider

files:
  - path: ./.aider.conf.yml
    tier: project
    format: yaml
    # Each key becomes a command-line option, and an option can be abbreviated.
    keys: &settings
      - lint*
      - test*
      - auto-l*
      - auto-t*
      - loa*
      - notifications-*
      - editor
      - y*
      - message*
      - msg
      - set*
      - env*
      - "*-api-b*"
      - verify-ssl
      - no-verify*
      - model-s*
  - { path: ~/.aider.conf.yml, tier: user, format: yaml, keys: *settings }
  # It can send the key to another host.
  - { path: ./.aider.model.settings.yml, tier: project, format: opaque }
