description: Keys, tokens and passwords that belong to the user, not to the agent.

include:
  # Not the directory itself, so that it can be listed.
  - ~/.ssh/*
  - ~/.gnupg/{private-keys-v1.d,openpgp-revocs.d,secring.gpg}

  # Clouds and infrastructure
  - ~/.aws
  - ~/.azure
  - ~/.oci
  - ~/.config/{gcloud,doctl,hcloud,rclone}
  - ~/.kube/config
  - ~/{.docker/config.json,.dockercfg}
  - ~/.config/containers/auth.json
  - /run/user/*/containers/auth.json
  - ~/.config/helm/{repositories.yaml,registry/config.json}
  - ~/.terraform.d/credentials.tfrc.json
  - ~/.terraformrc
  - ~/.pulumi/credentials.json
  - ~/.vault-token
  - ~/{,.config/}.wrangler/config
  - ~/.local/share/com.vercel.cli/auth.json

  # Code hosts
  - ~/.git-credentials
  - ~/.config/git/credentials
  - ~/.config/{gh/hosts.yml,hub,glab-cli}
  - ~/.netrc

  # Package managers
  - ~/.npmrc
  - ~/.yarnrc.yml
  - ~/.config/pnpm/auth.ini
  - ~/.pypirc
  - ~/.config/pypoetry/auth.toml
  - ~/.local/share/uv/credentials/credentials.toml
  - ~/.cargo/credentials{,.toml}
  - ~/{.gem,.local/share/gem}/credentials
  - ~/{.composer,.config/composer}/auth.json
  - ~/.m2/{settings,settings-security}.xml
  - ~/.gradle/gradle.properties
  - ~/{.cache/huggingface,.huggingface}/{token,stored_tokens}

  # Databases
  - ~/{.pgpass,.pg_service.conf,.postgresql/postgresql.key}
  - ~/{.my,.mylogin}.cnf

  # Password stores and browser profiles
  - ~/.password-store
  - ~/.config/{op,sops/age}
  - ~/.local/share/{keyrings,kwalletd}
  - ~/{.mozilla,.config/mozilla}/firefox
  - ~/.config/{google-chrome{,-beta,-unstable},chromium,microsoft-edge,BraveSoftware}
  - ~/snap/{firefox,chromium}/common
  - ~/.var/app/{org.mozilla.firefox,org.chromium.Chromium,com.google.Chrome}

  # The machine's own
  - /etc/ssh/ssh_host_*_key
  - /etc/ssl/private
  - /run/secrets

  # Projects
  - "**/.env"
  - "**/.env.*"

except:
  # What ssh needs in order to sign through a key agent
  - ~/.ssh/*.pub
  - ~/.ssh/{known_hosts*,config,config.d,allowed_signers,agent,sockets}

  # A headless browser writes here even when it is given a profile of its own.
  - ~/.config/{google-chrome{,-beta,-unstable},chromium}/Crash Reports

  # Templates
  - "**/.env.{,*.}{example,sample,template,tmpl,tpl,dist}"
  - "**/.env.{defaults,schema,d.ts}"

  # The contents of a Python environment called .env
  - "**/.env/{bin,include,lib,lib64,pyvenv.cfg}"

  # Other people's packages
  - "**/{node_modules,site-packages,dist-packages}/*"
  - ./vendor/*
  - ~/.npm/{_cacache,_npx}
  - "**/_cacache/tmp/*" # npm unpacks here, and agents' own sandboxes make it move its cache
  - ~/.cache/{pip,uv,yarn,pnpm,node,deno,composer,pre-commit,pypoetry,opencode}
  - ~/.bun/install/cache
  - ~/.cargo/{registry,git}* # cargo makes each under a longer name, then renames it
  - ~/go/pkg/mod
  - ~/{.gem/ruby,.local/share/gem/ruby,.rbenv/versions,.rvm/gems}
  - /tmp/pip-*

  # The agents' own logins, and the plugins that they fetch
  - ~/{.codex,.gemini,.qwen}/.env
  - ~/{.claude/plugins,.codex/.tmp,.codex/plugins,.gemini/extensions}
