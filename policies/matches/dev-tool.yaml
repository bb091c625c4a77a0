include:
  # Builds and compilers
  - "**/bin/{make,gmake,cmake,ninja,meson,bazel,bazelisk,just,gradle,mvn,dotnet}"
  - "**/bin/{cargo,rustc,rustup,go,javac}"
  - "**/bin/{,*-}{gcc,g++,clang,clang++}{,-[0-9]*}"
  # Package managers
  - "**/bin/{npm,npx,pnpm,yarn,pip,pip3,pipx,uv,uvx,poetry,bundle,composer}"
  - "**/node_modules/{npm,pnpm,yarn,corepack}"
  - "**/site-packages/{pip,pytest,tox,pre_commit}"
  # Tests and checks
  - "**/bin/{pytest,tox,pre-commit}"
  - "**/node_modules/{jest,vitest,mocha,eslint,typescript,nodemon}"
  # Version control
  - "**/{bin,git-core}/git"
  - "**/bin/{hg,svn}"
  # Language servers
  - "**/bin/{clangd,gopls,rust-analyzer,pylsp}"
  # VS Code with its terminals and extensions, and its remote server
  - "**/share/{code,code-insiders,codium}"
  - ~/.vscode-server
