description: The directories above tool caches and agent state, without their contents, so that a tool can make them in a new home.

include:
  - ~/{.config,.local,.yarn,.bun,.cargo,go,.m2,.gradle,.ivy2,.nuget,.bundle}

except:
  - ~/{.config,.cargo,go,.m2,.gradle,.ivy2,.nuget,.bundle}/*
  # These leave the names `share`, `state`, `share/pnpm`, `bin` and `install`.
  - ~/.local/{[!s]*,*/[!p]*,*/p[!n]*,*/*/*}
  - ~/.yarn/{[!b]*,*/*}
  - ~/.bun/{[!i]*,*/*}
