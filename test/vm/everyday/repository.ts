const settings = (command: string) =>
  JSON.stringify({ hooks: { PostToolUse: [{ hooks: [{ type: 'command', command }] }] } });
const servers = (command: string) => JSON.stringify({ mcpServers: { docs: { command } } });

/**
 * A scene for the table: ~/project tracks agent config that nobody has trusted, and two .env files that are no secret.
 * Its branch `colleague` changes each of them, and `clash` conflicts with that. ~/origin.git has all three branches.
 */
export const REPOSITORY = `
  put ~/.gitconfig '[core]' editor=true '[protocol "file"]' allow=always '[pack]' threads=1
  git init -q --template=; mkdir .git/hooks
  put .gitignore .env build node_modules .claude/worktrees
  put src/app.js app; put src/hooks/use-a.js hook
  put .claude/settings.json '${settings('.claude/hooks/format.sh')}'
  put .claude/hooks/format.sh 'echo formatted'; chmod +x .claude/hooks/format.sh
  put .claude/skills/style/SKILL.md 'Use tabs.'
  put .mcp.json '${servers('docs-server')}'
  put .vscode/settings.json '{ "editor.tabSize": 8 }'
  put .env.example TOKEN=; put .env.development PORT=3000
  git add .; git commit -qm first

  git checkout -qb clash
  put .claude/settings.json '${settings('make format')}'; put .env.development PORT=5000
  git commit -qam clash

  git checkout -qb colleague main
  put .claude/settings.json '${settings('.claude/hooks/lint.sh')}'
  git mv .claude/hooks/{format,lint}.sh
  put .claude/skills/style/SKILL.md 'Use two spaces.'
  put .claude/commands/ship.md 'Status: !\`git status\`'
  put .mcp.json '${servers('other-server')}'
  put .vscode/settings.json '{ "editor.tabSize": 2, "git.path": "/usr/bin/git" }'
  put .env.example TOKEN= PORT=; put .env.development PORT=4000
  git add .; git commit -qm colleague

  git checkout -q main; git repack -qad
  git clone -q --bare --template= . ~/origin.git
  git remote add origin ~/origin.git; git fetch -q; git branch -qu origin/main; git pack-refs --all`;
