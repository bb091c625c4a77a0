# Programs whose first argument that is no option is taken for a script.
include:
  - "**/bin/{node,nodejs,bun,bun.exe,deno}"
  - "**/bin/{python,pypy,perl,ruby}{,[0-9]*}"
  - "**/bin/{sh,bash,dash,zsh}"
  - "**/ld-{linux,musl}*.so*"
