description: Keys, tokens and passwords that belong to the user, not to the agent.

include:
  # Not the directory itself, so that it can be listed.
  - ~/.ssh/*
  - ~/.gnupg/{private-keys-v1.d,openpgp-revocs.d,secring.gpg}

  # A client that cannot reach its key agent would put one of its own at the socket's name.
  - ~/{.gnupg/S.*,.git-credential-cache,.cache/git/credential}
  - /run/user/*/gnupg/{,d.*/}S.*

  # Clouds and infrastructure
  - ~/.aws
  - ~/.azure
  - ~/.oci
  - ~/.config/{gcloud,doctl,hcloud,rclone}
  - ~/.kube/*
  - ~/.{fly,netlify,s3cfg,boto,databrickscfg}
  - ~/.config/{netlify,stripe,heroku,anthropic,configstore/firebase-tools.json}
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

  # Package managers
  - ~/.config/pnpm/auth.ini
  - ~/.config/pypoetry/auth.toml
  - ~/.local/share/uv/credentials/credentials.toml
  - ~/.cargo/credentials{,.toml}
  - ~/{.gem,.local/share/gem}/credentials
  - ~/{.composer,.config/composer}/auth.json
  - ~/.m2/settings-security.xml
  - ~/{.cache/huggingface,.huggingface}/{token,stored_tokens}

  # Databases
  - ~/{.pgpass,.pg_service.conf,.postgresql/postgresql.key}
  - ~/{.my,.mylogin}.cnf

  # Password stores, browsers, mail and wallets
  - ~/.{password-store,pki/nssdb}
  - ~/.config/{op,1Password,Bitwarden*,keepassxc,sops/age,Signal,Slack}
  - ~/.config/{Code,Cursor}/User/globalStorage/state.vscdb*
  - ~/.local/share/{keyrings,kwalletd}
  - ~/{.mozilla,.config/mozilla}/firefox
  - ~/.{thunderbird,librewolf,waterfox,zen}
  - ~/.config/{google-chrome{,-beta,-unstable},chromium,microsoft-edge,BraveSoftware,vivaldi,opera}
  - ~/snap/{firefox,chromium,thunderbird}/common
  - ~/.var/app/{org.mozilla.*,org.chromium.Chromium,com.google.Chrome,com.brave.Browser,io.gitlab.librewolf-community}
  - ~/.{electrum,bitcoin,bitmonero,ethereum/keystore,foundry/keystores}
  - ~/.config/{Exodus,Ledger Live,solana}
  - /tmp/krb5cc_*

  # Histories, where passwords are typed
  - ~/.{bash,zsh,sh,python,node_repl,psql,mysql,sqlite}_history
  - ~/.{histfile,zhistory,rediscli_history}
  - ~/.local/share/{fish/fish_history,atuin}

  # Harnesses' logins and transcripts
  - ~/.claude/{.credentials.json*,projects/*,history.jsonl,file-history,paste-cache,backups}
  - ~/.codex/{auth.json*,.credentials.json,.env,sessions,archived_sessions,history.jsonl}
  - ~/.gemini/{oauth_creds,gemini-credentials,{mcp,a2a}-oauth-tokens,google_accounts}.json*
  - ~/.gemini/{.env,tmp,history}
  - ~/.qwen/{oauth_creds.json*,.env,projects,tmp}
  - ~/.copilot/{config.json,mcp-oauth-config,mcp-secrets,session-state}
  - ~/.config/{github-copilot,cursor/auth.json,goose/secrets.yaml}
  - ~/.cursor/chats
  - ~/.local/share/{opencode/{auth.json*,mcp-auth.json*,opencode.db*},goose/sessions,amp/secrets.json}
  - ~/.aider/oauth-keys.env
  - ~/.cline/data/{secrets.json,settings/providers.json,sessions}

  # The machine's own
  - /etc/ssh/ssh_host_*_key
  - /etc/ssl/private
  - /run/secrets

  # Projects' secrets, and package managers' settings
  - (project secrets)

except:
  # What ssh needs in order to connect with a key that the user lends it
  - ~/.ssh/*.pub
  - ~/.ssh/{known_hosts*,config,config[._-]*,conf.d,*.conf,*.config,allowed_signers,agent,sockets}
  - ~/.kube/{cache,http-cache}

  # A headless browser writes here even when it is given a profile of its own.
  - ~/.config/{google-chrome{,-beta,-unstable},chromium}/Crash Reports

  # Templates
  - "**/.env.{,*.}{example,sample,template,tmpl,tpl,dist}"
  - "**/.env.{defaults,schema,d.ts}"

  # The contents of a Python environment called .env
  - "**/.env/{bin,etc,include,lib,lib64,share,pyvenv.cfg,.gitignore,.lock,CACHEDIR.TAG}"

unless:
  - facts: in-place
    means: it lies in a dependency tree
    include: [(dependency trees), "~/{.claude/plugins,.codex/plugins,.gemini/extensions}"]
  - facts: socket
    means: it is a socket, such as ssh's ControlPath
    include: [~/.ssh/*]
  - facts: stat plain
    means: a program that is no interpreter only asks whether it is there
    include: [/]
    except: [~/.m2, ~/.gradle]

  - facts: read|save|remove own|directory
    means: the agent made it, or it is a directory
    include: [(project secrets)]
    except: [(settings with tokens)]
  - facts: save|remove absent|agent-made|public
    means: nothing of a person's would be lost
    include: [(project secrets)]
    except: [(settings with tokens)]
  - facts: symlink
    means: it is a symbolic link
    include: [(project secrets)]
    except: [(settings with tokens), ~/.env]
  - facts: remove disposable
    means: it is removed, and is a copy or lies in a linked work tree
    include: [(project secrets)]
    except: [(settings with tokens)]
  - facts: remove
    means: it is removed with build output
    include: ["./**/{dist,build,out,target,.next,.nuxt,.output,.svelte-kit,.serverless,cdk.out}/*"]
  - facts: read public
    means: its repository holds the same bytes, or it holds no token
    include: [(project secrets)]
    except: ["**/.env"]
  - facts: read public tool
    means: the same is true, and the reader is no harness, which would load its variables
    include: ["**/.env"]

  - facts: claude own-project
    means: it is a transcript of Claude Code's in this workspace
    include: [~/.claude/projects]
  - facts: claude
    means: it is Claude Code's own
    include:
      ["~/.claude/{.credentials.json*,history.jsonl,file-history,paste-cache,backups}", ~/.config/anthropic]
  - { facts: codex, means: it is Codex's own, include: [~/.codex] }
  - { facts: gemini, means: it is Gemini CLI's own, include: [~/.gemini] }
  - { facts: qwen, means: it is Qwen Code's own, include: [~/.qwen] }
  - { facts: copilot, means: it is Copilot's own, include: [~/.copilot, ~/.config/github-copilot] }
  - facts: cursor
    means: it is Cursor's own
    include: [~/.cursor/chats, ~/.config/cursor, ~/.config/Cursor]
  - { facts: opencode, means: it is opencode's own, include: [~/.local/share/opencode] }
  - { facts: aider, means: it is aider's own, include: [~/.aider] }
  - { facts: goose, means: it is goose's own, include: [~/.config/goose, ~/.local/share/goose] }
  - { facts: cline, means: it is Cline's own, include: [~/.cline] }
  - { facts: amp, means: it is Amp's own, include: [~/.local/share/amp] }
