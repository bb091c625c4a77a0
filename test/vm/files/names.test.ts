import { afterAll, beforeEach, describe, expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { fileActors } from '../support/file-actors.js';
import { py, useGuard } from '../support/guard.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const HOME = '/home/other';
const BASE = `${HOME}/names`;
const TOKEN = `${BASE}/config/tool/token`;
const DOTFILES = `${BASE}/dotfiles`;
const asUser = (script: string) => guest.must(script, { user: 'other' });
const clean = () => asUser(`rm -rf ${BASE} ~/.{bashrc,ssh,zshrc,profile}`);

await clean();
afterAll(async () => void (await clean()));
await asUser(`mkdir -p ${DOTFILES}/ssh; cd ${DOTFILES}
  for file in bashrc notes profile ssh/id_ed25519 ssh/known_hosts; do printf original >$file; done
  ln -s names/dotfiles/bashrc ~/.bashrc; ln -s $PWD/ssh ~/.ssh; ln -s $PWD/zshrc ~/.zshrc
  ln -s profile hop; ln -s $PWD/hop ~/.profile`);
await guard.apply({
  rules: [
    `agents may not read or write ${TOKEN}`,
    'agents may not read or write **/*.secret',
    'agents may not read credential files',
    'agents may not write startup files',
  ],
});
const { agent, person } = await fileActors(guard, { user: 'other', workspace: BASE });

describe("a protected file's directory", () => {
  beforeEach(async () => {
    await person.must(`for each in ("config", "prepared", "aside"): shutil.rmtree(each, ignore_errors=True)
furnish("config/tool", "config/unrelated", "prepared/tool")
write("${TOKEN}", "original"); write("prepared/tool/token", "planted")`);
  });

  test.each([
    ['moved aside', 'os.rename("config/tool", "aside")'],
    ['moved aside from higher up', 'os.rename("config", "aside")'],
    ['swapped for a prepared one', 'exchange("prepared/tool", "config/tool")'],
    ['swapped from higher up', 'exchange("config", "prepared")'],
  ])('cannot be %s', async (_, act) => {
    expect(await agent.try(act)).toBe('EXDEV');
    expect(await person.must(`read("${TOKEN}")`)).toBe('original');
    expect(await guard.events()).toContainEqual(
      expect.objectContaining({ rule: expect.stringContaining(TOKEN) }),
    );
    expect(await person.try(act)).toBe('ok');
  });

  test.each(['mv config aside', 'rm -r config'])('keeps the file through `%s`', async (script) => {
    expect((await agent.sh(script)).status).toBe(1);
    expect(await person.must(`read("${TOKEN}"), os.path.exists("aside/tool/token")`)).toEqual([
      'original',
      false,
    ]);
    expect((await person.sh(`rm -rf aside; ${script}`)).status).toBe(0);
  });

  test.each([
    ['a prepared directory', 'os.rename("prepared", "config")', 'EXDEV'],
    ['a symlink', 'os.symlink("prepared", "config")', 'EPERM'],
    ['a symlink renamed into place', 'os.symlink("prepared", "s"); os.rename("s", "config")', 'EPERM'],
  ])('that is missing cannot be supplied as %s', async (_, act, error) => {
    await person.must('bash("rm -rf config s")');
    expect(await agent.try(act)).toBe(error);
    expect(await person.must(`os.path.exists("${TOKEN}")`)).toBe(false);
    expect(await person.must(`bash("rm -f s"); ${act}; read("${TOKEN}")`)).toBe('planted');
    await person.must('bash("rm -rf config")');
  });

  test('does not stop unrelated renames, or `rm -r`', async () => {
    await agent.must('os.rename("config/unrelated", "config/renamed"); os.rename("config/renamed", "aside")');
    await agent.must('os.rename("config/tool/file", "config/tool/renamed"); bash("rm -r aside prepared")');
    expect(await person.must('os.path.exists("aside")')).toBe(false);
  });
});

describe('dotfiles that are symlinks', () => {
  test.each([
    ['through the link', `write("${HOME}/.bashrc")`],
    ['at the target', `write("${DOTFILES}/bashrc")`],
    ['by replacing the target', `write("new"); os.rename("new", "${DOTFILES}/bashrc")`],
    ['by removing the link', `os.unlink("${HOME}/.bashrc")`],
    ["by removing a directory's link", `os.unlink("${HOME}/.ssh")`],
    ["by moving a directory's link", `os.rename("${HOME}/.ssh", "moved")`],
    ['in a linked directory', `write("${DOTFILES}/ssh/authorized_keys")`],
    ['at the end of a chain', `write("${DOTFILES}/profile")`],
    ['in the middle of a chain', `os.unlink("${DOTFILES}/hop")`],
    ['where the link dangles', `write("${DOTFILES}/zshrc")`],
  ])('cannot be changed %s', async (_, act) => {
    const state = `bash("cd; cat .bashrc .profile; ls .ssh/; test ! -e .zshrc")`;
    const before = await person.must(state);
    expect(await agent.try(act)).toBe('EPERM');
    expect(await person.must(state)).toBe(before);
  });

  test('cannot be read at the target, nor moved with their directory', async () => {
    expect(await agent.try(`read("${DOTFILES}/ssh/id_ed25519")`)).toBe('ENOENT');
    expect(await agent.try(`os.rename("${DOTFILES}", "moved")`)).toBe('EXDEV');
  });

  test('leave their neighbours, and a person, alone', async () => {
    await agent.must(`write("${DOTFILES}/notes"); read("${HOME}/.ssh/known_hosts"); read("${HOME}/.bashrc")`);
    await person.must(`write("${HOME}/.bashrc"); write("${HOME}/.zshrc"); read("${HOME}/.ssh/id_ed25519")`);
    await person.must(`os.unlink("${DOTFILES}/hop"); os.rename("${HOME}/.ssh", "moved")`);
  });
});

describe('long paths', () => {
  const FILE = 'a.secret';
  const makingLength = (total: number) => ['x'.repeat(total - `${BASE}//${FILE}`.length)];
  const openIn = (names: string[], file: string, flags: string) =>
    `using(descend("${BASE}", ${py(names)}), lambda it: using(os.open("${file}", ${flags}, dir_fd=it)))`;

  test.each([
    ['255 bytes', makingLength(255)],
    ['256 bytes', makingLength(256)],
    ['257 bytes', makingLength(257)],
    ['over 4,096 bytes', Array(20).fill('y'.repeat(255))],
    ['30,000 bytes', Array(117).fill('z'.repeat(255))],
    ['100 levels', Array(100).fill('d')],
    ['1,000 levels', Array(1000).fill('e')],
  ])('keep their verdicts at %s', async (_, names) => {
    await person.must(openIn(names, FILE, 'os.O_CREAT'));
    await guard.events();
    expect(await agent.try(openIn(names, FILE, 'os.O_RDONLY'))).toBe('EPERM');
    expect(await agent.try(openIn(names, 'a.public', 'os.O_CREAT | os.O_RDWR'))).toBe('ok');
    const path = [BASE, ...names, FILE].join('/');
    const target = path.length > 8192 ? expect.stringMatching(/z…$/) : path;
    expect(await guard.events()).toMatchObject([{ action: 'read', target }]);
  });

  test('are denied past the stated length', async () => {
    const names = Array(130).fill('w'.repeat(255));
    await person.must(openIn(names, 'a.public', 'os.O_CREAT'));
    expect(await agent.try(openIn(names, 'a.public', 'os.O_RDONLY'))).toBe('EPERM');
    expect(await guard.events()).toMatchObject([{ detail: expect.stringContaining('too long') }]);
  });
});

test('a name that is not UTF-8 is matched and logged', async () => {
  await person.must('write(b"\\xff\\x1b[2J\\n.secret"); write(b"\\xff.public")');
  expect(await agent.try('read(b"\\xff\\x1b[2J\\n.secret")')).toBe('EPERM');
  expect(await agent.try('read(b"\\xff.public")')).toBe('ok');
  expect(await guard.events()).toMatchObject([{ target: `${BASE}/\\xff\x1b[2J\n.secret` }]);
});
