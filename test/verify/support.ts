import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished, vi } from 'vitest';
import { verify } from '../../src/cli/verify.js';
import { ORIGIN } from '../../src/receipts/chain.js';
import type { Entry, Receipt } from '../../src/receipts/receipt.js';
import { ExportWriter } from '../../src/receipts/statements.js';
import { outcomeOf } from '../cli/policy-commands.js';
import { newFolder, signer } from '../receipts/support.js';
import { jsonLines } from '../vm/support/command-line.js';

export const fixturePath = (name: string) => fileURLToPath(new URL(`fixtures/${name}`, import.meta.url));
export const fixture = (name: string) => readFileSync(fixturePath(name), 'utf8');
export const receiptsIn = (name: string): Receipt[] => jsonLines(fixture(`${name}.receipts`));
export const REAL_EXPORT = { from: fixturePath('gemini.export'), key: [fixturePath('guest.pub')] };

export function fileOf(contents: string | Buffer): string {
  const file = join(newFolder(), 'file');
  writeFileSync(file, contents);
  return file;
}

const signed = new Map<string, string>();

function sign(entries: Entry[]): string {
  const writer = new ExportWriter(signer);
  const envelopes = entries.map((entry) => writer.add(entry, ORIGIN));
  envelopes.push(writer.close({ hostname: 'guest', time: '', selection: {}, head: ORIGIN }));
  return envelopes.map((envelope) => JSON.stringify(envelope)).join('\n');
}

export function exportOf(entries: Entry[]): typeof REAL_EXPORT {
  const key = JSON.stringify(entries);
  const text = signed.get(key) ?? sign(entries);
  signed.set(key, text);
  return { from: fileOf(text), key: [fileOf(signer.publicKey.export({ type: 'spki', format: 'pem' }))] };
}

export async function verifying(
  transcript: string | Buffer | undefined,
  options: Parameters<typeof verify>[1],
) {
  const said = vi.spyOn(console, 'error').mockImplementation((line) => process.stderr.write(`${line}\n`));
  onTestFinished(() => {
    said.mockRestore();
    process.exitCode = undefined;
  });
  const file = transcript === undefined ? undefined : fileOf(transcript);
  const { code, stdout, stderr } = await outcomeOf(() => verify(file, { json: true, ...options }));
  const verdicts = jsonLines(stdout);
  const caught = verdicts.flatMap(({ result, command }) =>
    result === 'confirmed' ? [] : `${result}: ${command}`,
  );
  return { code, stderr, verdicts, caught };
}
