# An agentguard policy. Rules only forbid or ask, and their order never matters.
#
#   agentguard check                    finds mistakes in this file
#   agentguard lists credential files   shows what a list holds
#   sudo agentguard apply --audit       a dry run: logs what would be denied
#   sudo agentguard apply               enforces it
#   agentguard watch                    shows what agents ask for, and lets you answer without root
#   agentguard config trust             lets agents load a project's hooks and MCP servers
#   claude                              a known agent is held to it as it starts
#   agentguard run -- my-agent          so is any other command, and it gets none of your secret variables
#   agentguard shell-init bash          prints functions that send a plainly typed claude through "run"
version: 1

lists:
  # Every host that an agent may reach without asking, beside servers that it starts itself.
  allowlist:
    - model apis
    - package registries
    - editor link
    # Anyone can receive data through a public code host. Remove those that you do not use.
    - github.com:443
    - github.com:22
    - api.github.com:443
    - codeload.github.com:443
    - "*.githubusercontent.com:443"
    # - localhost:5432
  # The registries that this machine's package managers use. `agentguard init` fills this in.
  package registries: []

  # A package manager's settings are readable for as long as they hold no token. If agents cannot build
  # without a file that holds one, list it here. They can then read the token, and `agentguard status` says so.
  package manager settings: []

# `check` and `apply` refuse a policy that fails one of these.
tests:
  - agents may write ./src/index.ts
  - agents must ask to connect to paste.example:443
  - agents may not read ~/.ssh/id_ed25519

rules:
  - rule: agents must ask to connect outside allowlist
    because: Any other host could receive the user's data.

  # Without this rule, every start of an agent would ask about these hosts.
  - rule: agents may not connect to agent telemetry
    because: The agent works without it.

  - rule: agents must ask to write outside the workspace
    # Other rules guard ssh's keys and config. A harness's sandbox lowers its own limits in /proc/sys/user.
    except:
      [temp files, tool caches, tool directories, agent state, ~/.ssh, ~/.config/git/ignore, /proc/sys/user]
    because: Files outside the project belong to the user.

  - rule: agents must ask to use sudo
    because: Root could get round these limits.

  - rule: agents must ask to connect to the ssh agent
    because: It signs in as the user, to every host that the user's keys open.

  - rule: agents must ask to write policy files
    because: These are the agent's own rules.

  # Under this rule, `agentguard run` also drops each variable that holds a secret, except the agent's model key.
  - rule: agents may not read credential files
    # If your tests load the project's .env, add ./.env here. Agents can then read it too.
    except: [package manager settings]
    because: Keys and tokens belong to the user.

  - rule: agents may not write credential files
    because: Keys and tokens belong to the user.

  - rule: agents may not write startup files
    except: [policy files]
    because: These files run later, outside the agent's limits.

  - rule: agents may not write agent config
    except: [nested editor settings]
    because: Hooks, MCP servers and permissions are the user's to set. Ask the user to make this change.

  - rule: agents may not read untrusted config
    except: [nested editor settings]
    because: A project's config can start programs, so the user reviews it first.

  - rule: agents may not connect to control sockets
    except: [ssh agent]
    because: These services would act for the agent, outside its limits.

# Secret variables that agents may have all the same:
#
# environment:
#   keep: [GH_TOKEN]
