description: Agent config that names commands or grants permissions and came from a clone or an agent, until "agentguard config trust" accepts it.

# The kernel lifts it from each file that the daemon has cleared.
include:
  - (project config)
  - (user settings)
  - (state files)

except:
  - ~/.{vscode,cursor}-server
  - /etc/opencode

unless:
  - facts: in-place
    means: it lies in a dependency tree
    include: [(dependency trees)]
  - facts: read plain
    means: the reader is neither a harness nor an interpreter
    include: [/]
  - facts: read tool
    means: the reader is no harness
    include: [/]
    except: [(project scripts)]
  - facts: read unmarked
    means: no agent has written it
    include:
      - (user settings)
      - (state files)
      - ~/.{claude,codex,agents,gemini,cursor,copilot,opencode,vscode,aider.conf.yml}
      - ~/{.config,.local/share}/opencode
  - facts: read older own-tree
    means: the harness saved it itself, as it ran
    include: [(user settings)]
  - facts: read older
    means: the harness was running already
    include: [(state files)]
