import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { ask } from '../../daemon/client.js';
import { SecretStore } from '../../features/broker/secret-store.js';
import { missingSecretWarnings } from '../../features/broker/secret-uses.js';
import { requireSupport } from '../../kernel/support.js';
import { printable } from '../../policy/diagnostics.js';
import type { Policy } from '../../policy/model.js';
import { ensureDaemon } from '../../service/launch.js';
import { PACKAGE_ROOT, POLICY_SIGNERS } from '../../sys/locations.js';
import { isRootsAlone } from '../../sys/ownership.js';
import { CommandError, EXIT } from '../exit.js';
import { countOf, type JsonOption, printJson } from '../output.js';
import { checkPolicyFile, failingPolicy } from '../policy/check.js';
import { DEFAULT_POLICY_PATH, invalidPolicy, printDiagnostics, readSignature } from '../policy/file.js';
import { requireRoot } from '../privilege.js';
import { answersYes } from '../question.js';
import { keepThroughReboots } from './reboots.js';

interface ApplyOptions extends JsonOption {
  audit?: boolean;
  yes?: boolean;
}

/** Asks first, since an agent may have edited a policy file that its user can write. */
async function confirmLoosening(path: string): Promise<void> {
  const warning = `This loosens the policy or grants something, and users other than root can change ${path}.`;
  if (!process.stdin.isTTY) {
    throw new CommandError(`${warning} Nothing was applied; read the changes, then add --yes`, EXIT.no);
  }
  if (!(await answersYes(`${printable(warning)} Apply it?`)))
    throw new CommandError('nothing was applied', EXIT.no);
}

/** The daemon runs a root-owned copy of such an install, but `sudo agentguard` runs the original. */
function warnOfWritableInstall(): void {
  const writable = [process.execPath, PACKAGE_ROOT].find((path) => !isRootsAlone(path));
  if (writable === undefined) return;
  console.error(
    `warning: users other than root can change ${printable(writable)}, and so can their agents. ` +
      'Install Node and agentguard as root.',
  );
}

function describe({ rules }: Policy, dryRun: boolean): string {
  if (dryRun)
    return `Dry run of ${countOf(rules.length, 'rule')}: it blocks nothing. "agentguard log" shows what it would deny, and "agentguard suggest" drafts the additions.`;
  const enforced = rules.filter(({ mode }) => mode === 'enforce').length;
  const auditing = enforced < rules.length ? ` Auditing ${countOf(rules.length - enforced, 'rule')}.` : '';
  if (enforced === 0) return `Applied, and enforcing nothing: no rule is in enforce mode.${auditing}`;
  return `Enforcing ${countOf(enforced, 'rule')}.${auditing}`;
}

export async function apply(
  path = DEFAULT_POLICY_PATH,
  { audit = false, yes, json }: ApplyOptions = {},
): Promise<number> {
  const { policy, bytes, text, diagnostics, failedTests } = await checkPolicyFile(path);
  printDiagnostics(path, text, diagnostics);
  if (!policy) throw invalidPolicy(path, diagnostics);
  if (failedTests > 0) throw failingPolicy(path, failedTests);
  requireRoot('apply');
  // The daemon makes the full check before it loads anything.
  requireSupport({ types: false });
  warnOfWritableInstall();
  for (const warning of missingSecretWarnings(policy, new SecretStore()))
    console.error(`warning: ${warning}`);
  const launch = await ensureDaemon();

  // The text that was checked and shown is the text that is sent: the file is not read again.
  const signature = existsSync(POLICY_SIGNERS) ? await readSignature(path) : undefined;
  const signed = signature === undefined ? undefined : { base64: bytes.toString('base64'), signature };
  const request = { text, source: resolve(path), dryRun: audit, signed };
  const { lines, loosens } = await ask('preview', request);
  const asks = loosens && !audit && !yes && !signed && !isRootsAlone(path);
  if (lines.length > 0 && (!json || asks)) (json ? console.error : console.log)(lines.join('\n'));
  if (asks) await confirmLoosening(path);

  const applied = await ask('apply', request);
  const { endedDryRun, signer } = applied;
  const enabled = await keepThroughReboots(launch);
  const changed = applied.changed || launch.started || enabled;
  if (json) {
    printJson({
      file: request.source,
      dryRun: audit,
      rules: policy.rules.length,
      changes: lines,
      loosens,
      endedDryRun,
      changed,
      signer,
      lastsThroughReboots: launch.isService,
    });
    return EXIT.yes;
  }
  const sentences = [
    describe(policy, audit),
    signer !== undefined && `Revision ${policy.revision}, signed by ${printable(signer)}.`,
    endedDryRun && 'The dry run has ended.',
    enabled && 'It now lasts through reboots.',
    !changed && 'Nothing changed.',
  ];
  console.log(sentences.filter(Boolean).join(' '));
  return EXIT.yes;
}
