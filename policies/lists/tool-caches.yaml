description: Where package managers and compilers keep downloads and build results, but not their settings or installed commands.

include:
  - ~/.cache

  # JavaScript
  - ~/.npm
  - ~/.yarn/berry
  # If pnpm cannot make a link under a temporary name there, it moves its store into the project.
  - ~/.local/share/pnpm/{store,_tmp_*}
  - ~/.local/state/pnpm
  - ~/.bun/install/cache

  # Python
  - ~/.local/share/{virtualenv,virtualenvs,uv/python}

  # Rust
  - ~/.cargo/{registry,git,.package-cache,.global-cache}*

  # Go
  - ~/go/pkg
  - ~/.config/go/telemetry

  # The JVM and .NET
  - ~/.m2/{repository,wrapper}
  - ~/.gradle/{caches,wrapper,daemon,native,notifications,workers,.tmp}
  - ~/.ivy2/cache
  - ~/.nuget/packages

  # gh notes here when it last looked for an update.
  - ~/.local/state/gh

  # C and Ruby
  - ~/.ccache
  - ~/.bundle/cache

except:
  - ~/.cache/huggingface/{token,stored_tokens}
