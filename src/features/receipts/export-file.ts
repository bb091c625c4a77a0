/** Reads and verifies an export. It needs only the exporting host's public key. */
import type { KeyObject } from 'node:crypto';
import { BadInput, jsonLines } from '../../sys/json-lines.js';
import { BrokenChain, ORIGIN } from './chain/chain.js';
import { isEnvelope, keyIdOf, openEnvelope, sha256 } from './chain/signing.js';
import { type Closing, PAYLOAD_TYPE, PREDICATE_TYPES, type Statement } from './chain/statements.js';
import type { Entry } from './receipt.js';

/** Calls `visit` for each entry. The export is known to be complete only once this resolves. */
export async function readExport(
  file: string,
  publicKeys: KeyObject[],
  visit: (entry: Entry) => void,
): Promise<Closing & { keyId: string }> {
  let publicKey: KeyObject | undefined;
  let expected = { index: 0, previous: ORIGIN.hash };
  let closing: Closing | undefined;
  let lastLine = 0;
  const broken = (problem: string): Error => new BrokenChain(`${file}:${lastLine}: ${problem}`);

  for await (const { line, value } of jsonLines(file)) {
    lastLine = line;
    if (!isEnvelope(value))
      throw new BadInput(file, line, 'this is not a DSSE envelope from "receipts export"');
    const signedBy = value.signatures[0]?.keyid;
    publicKey ??= publicKeys.find((key) => keyIdOf(key) === signedBy) ?? (publicKeys[0] as KeyObject);
    const payload = openEnvelope(value, PAYLOAD_TYPE, publicKey);
    if (!payload) {
      throw broken(
        signedBy === keyIdOf(publicKey)
          ? 'the signature does not hold, so this line has been changed'
          : `this key did not sign it; it names the key ${String(signedBy).slice(0, 64)}`,
      );
    }
    const { predicateType, predicate }: Statement = JSON.parse(payload.toString());
    if (!Object.values(PREDICATE_TYPES).includes(predicateType))
      throw new BadInput(file, line, `this agentguard does not know ${predicateType}; upgrade it`);
    if (closing) throw broken('a line follows the closing statement');
    const { index, previous } = predicate.export;
    if (index !== expected.index) {
      throw broken(
        `statement ${index + 1} stands where ${expected.index + 1} belongs, so lines have been removed or moved`,
      );
    }
    if (previous !== expected.previous)
      throw broken('this line and the one before are from different exports');
    expected = { index: index + 1, previous: sha256(payload) };
    closing = predicate.closing;
    if (predicate.entry) visit(predicate.entry);
  }
  if (!closing || !publicKey) throw broken('there is no closing statement, so the end has been cut off');
  return { ...closing, keyId: keyIdOf(publicKey) };
}
