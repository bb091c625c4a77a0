import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeEach, expect, test, vi } from 'vitest';
import { decode } from '../../src/base/decode.js';
import { PolicySignatures } from '../../src/core/generations/signatures.js';
import { isRootsAlone } from '../../src/sys/ownership.js';
import { policyOf } from '../policy/support.js';

vi.mock('../../src/sys/ownership.js');

const folder = mkdtempSync(join(tmpdir(), 'agentguard-signed-'));
afterAll(() => rmSync(folder, { recursive: true }));
const files = {
  signers: join(folder, 'allowed_signers'),
  revision: join(folder, 'revision.json'),
  scratch: folder,
};
const keygen = (words: string, input?: Buffer) =>
  execFileSync('ssh-keygen', ['-q', '-N', '', ...words.split(' ')], { cwd: folder, input, encoding: 'utf8' });
for (const name of ['team', 'stranger']) keygen(`-t ed25519 -f ${name}`);
const TEAM = readFileSync(join(folder, 'team.pub'), 'utf8');

beforeEach(() => {
  vi.mocked(isRootsAlone).mockReturnValue(true);
  writeFileSync(files.signers, `security@corp.example ${TEAM}`);
  rmSync(files.revision, { force: true });
});

const textOf = (revision: number, rule = 'agents may not read /srv') =>
  `revision: ${revision}\nrules: [${rule}]\n`;

function sign(file: string | Buffer, { key = 'team', namespace = 'agentguard-policy' } = {}) {
  const bytes = Buffer.from(file);
  return { base64: bytes.toString('base64'), signature: keygen(`-Y sign -n ${namespace} -f ${key}`, bytes) };
}

/** Each call is a new daemon's. */
async function check(text: string, signed?: object) {
  return new PolicySignatures(files).check(text, await policyOf(text), signed);
}

test('a machine with no signers takes any policy', async () => {
  rmSync(files.signers);
  expect(await check(textOf(1))).toBeUndefined();
});

test('the signer is named, also for files that were saved on Windows', async () => {
  const bytes = Buffer.from(`\ufeff${textOf(1).replaceAll('\n', '\r\n')}`, 'utf16le');
  const { base64, signature } = sign(bytes);
  const signed = { base64, signature: signature.replaceAll('\n', '\r\n') };
  expect(await check(decode(bytes).text, signed)).toMatchObject({ signer: 'security@corp.example' });
  expect(readdirSync(folder).filter((name) => name.startsWith('signature-'))).toEqual([]);
});

const GOOD = textOf(1);
const EDITED = textOf(1, 'agents may not read /srw');
test.each<[string, string, () => object | undefined, string]>([
  ['no signature', GOOD, () => undefined, 'no ".sig" file'],
  ['one changed byte', EDITED, () => ({ ...sign(GOOD), base64: btoa(EDITED) }), 'has changed since'],
  ['a cut policy', GOOD.trim(), () => ({ ...sign(GOOD), base64: btoa(GOOD.trim()) }), 'has changed since'],
  ["another file's bytes", EDITED, () => sign(GOOD), 'not the file that was signed'],
  [
    'a cut signature',
    GOOD,
    () => ({ ...sign(GOOD), signature: sign(GOOD).signature.slice(0, 150) }),
    'is damaged',
  ],
  ["a stranger's key", GOOD, () => sign(GOOD, { key: 'stranger' }), 'does not allow'],
  ['a signature for git', GOOD, () => sign(GOOD, { namespace: 'git' }), 'not in the namespace'],
  ['no revision', 'rules: []', () => sign('rules: []'), 'needs a "revision"'],
])('%s is refused, with the reason', async (_, text, signed, reason) => {
  await expect(check(text, signed())).rejects.toThrow(reason);
});

test('a key that is allowed only for git, or that others could have listed, signs no policy', async () => {
  writeFileSync(files.signers, `dev@corp.example namespaces="git" ${TEAM}`);
  await expect(check(GOOD, sign(GOOD))).rejects.toThrow('does not allow');
  vi.mocked(isRootsAlone).mockReturnValue(false);
  await expect(check(GOOD, sign(GOOD))).rejects.toThrow('users other than root');
});

test('once a revision is accepted, only it and higher ones are taken', async () => {
  const checkSigned = (text: string) => check(text, sign(text));
  await checkSigned(textOf(9));
  (await checkSigned(textOf(5))).accept();
  await expect(checkSigned(textOf(4))).rejects.toThrow(
    'this is revision 4, and the machine has had revision 5',
  );
  await expect(checkSigned(textOf(5, ''))).rejects.toThrow('a change needs a higher one');
  for (const revision of [5, 6]) expect(await checkSigned(textOf(revision))).toBeDefined();
  writeFileSync(files.revision, '{');
  await expect(checkSigned(textOf(6))).rejects.toThrow('cannot be read');
});
