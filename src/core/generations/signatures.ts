/** Holds `apply` to policies that an allowed signer has signed, with ssh-keygen(1), and to no older revision. */
import { createHash } from 'node:crypto';
import { lstatSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import * as v from 'valibot';
import { attempt } from '../../base/attempt.js';
import { decode } from '../../base/decode.js';
import { Refusal } from '../../control/protocol.js';
import type { Policy } from '../../policy/model.js';
import { isRootsAlone } from '../../sys/ownership.js';
import { runProgram, SYSTEM_PATH } from '../../sys/spawn.js';
import { VersionedFile } from '../../sys/versioned-file.js';

/** A signature that was made for any other purpose, such as a commit, does not count. */
const NAMESPACE = 'agentguard-policy';
const TIMEOUT_MS = 30_000;

const ACCEPTED = v.object({ revision: v.number(), sha256: v.string() });

/** The policy's file as it was signed, in base64, and the text of its `.sig` file. */
export interface Signed {
  base64: string;
  signature: string;
}

export interface Vouched {
  signer: string;
  /** Call once the policy is in force, so that no earlier revision is taken again. */
  accept(): void;
}

function refusal(reason: string): Refusal {
  return new Refusal('no', `${reason}; nothing was applied`);
}

export class PolicySignatures {
  /** `scratch` is a directory that only root can write. */
  constructor(private readonly files: { signers: string; revision: string; scratch: string }) {}

  /** Undefined if the machine has no signers. Throws a refusal unless the policy may be applied. */
  async check(text: string, { revision }: Policy, signed: Signed | undefined): Promise<Vouched | undefined> {
    const { signers } = this.files;
    if (!lstatSync(signers, { throwIfNoEntry: false })) return undefined;
    if (!signed)
      throw refusal(
        `this machine takes only signed policies, and this one has no ".sig" file beside it; "ssh-keygen -Y sign -n ${NAMESPACE} -f KEY POLICY" makes one`,
      );
    const bytes = Buffer.from(signed.base64, 'base64');
    if (decode(bytes).text !== text) throw refusal('the policy is not the file that was signed');
    const signer = await this.signerOf(bytes, signed.signature);
    if (revision === undefined)
      throw refusal('a signed policy needs a "revision", so that no older one can replace it');

    const record = new VersionedFile(this.files.revision, 1, ACCEPTED);
    if (record.fault) throw refusal(record.fault.message);
    const sha256 = createHash('sha256').update(text).digest('hex');
    const { revision: highest = 0, sha256: known } = record.initial ?? {};
    if (revision < highest)
      throw refusal(`this is revision ${revision}, and the machine has had revision ${highest}`);
    if (revision === highest && sha256 !== known)
      throw refusal(
        `the machine has had another policy as revision ${revision}, so a change needs a higher one`,
      );
    return { signer, accept: () => revision > highest && record.write({ revision, sha256 }) };
  }

  private async signerOf(bytes: Buffer, signature: string): Promise<string> {
    const { signers, scratch } = this.files;
    if (!attempt(() => isRootsAlone(signers) && isRootsAlone(dirname(signers))))
      throw refusal(`${signers} is a broken link, or users other than root can change it`);
    const directory = mkdtempSync(`${scratch}/signature-`);
    const keygen = async (words: string[], input?: Buffer): Promise<string> => {
      const args = ['-Y', ...words, '-s', `${directory}/sig`];
      return (
        await runProgram('ssh-keygen', args, { env: { PATH: SYSTEM_PATH }, timeout: TIMEOUT_MS }, input)
      ).stdout.toString();
    };
    const failing = (reason: string) => (error: NodeJS.ErrnoException) => {
      if (error.code === 'ENOENT')
        throw new Refusal('cannot', 'checking a signature needs ssh-keygen, from OpenSSH 8.2 or later');
      throw refusal(reason);
    };
    try {
      // ssh-keygen reads no other line ends, and a signature's file may have passed through Windows.
      writeFileSync(`${directory}/sig`, `${signature.trim().replace(/\r\n?/g, '\n')}\n`);
      await keygen(['check-novalidate', '-n', NAMESPACE], bytes).catch(
        failing(
          `the signature is damaged, is not in the namespace ${NAMESPACE}, or the policy has changed since it was signed`,
        ),
      );
      const unknown = failing(`the policy was signed with a key that ${signers} does not allow for it`);
      const [signer = ''] = (await keygen(['find-principals', '-f', signers]).catch(unknown)).split('\n');
      await keygen(['verify', '-n', NAMESPACE, '-f', signers, '-I', signer], bytes).catch(unknown);
      return signer;
    } finally {
      rmSync(directory, { recursive: true, force: true });
    }
  }
}
