import { kernelStatus } from '../../kernel/caller.js';
import { verifyPrograms } from '../../kernel/programs.js';
import { checkSupport, LSM_CHECK, type SupportCheck } from '../../kernel/support.js';
import { printable } from '../../policy/diagnostics.js';
import { EXIT } from '../exit.js';
import { type JsonOption, paint, printJson } from '../output.js';
import { offerBootChange, undoBootChange } from './boot-change.js';

interface DoctorOptions extends JsonOption {
  fix?: boolean;
  undo?: boolean;
  yes?: boolean;
}

function checkPrograms(isSupported: boolean): SupportCheck {
  const check = 'programs';
  const unchecked = (why: string): SupportCheck => ({
    check,
    ok: true,
    unchecked: true,
    detail: `not checked whether the verifier accepts the programs: ${why}`,
  });
  if (!isSupported) return unchecked('fix the above first');
  if (process.geteuid?.() !== 0) return unchecked('that takes root');
  if (kernelStatus().callerTagged) return unchecked('that cannot be done from inside a neighbourhood');
  try {
    verifyPrograms();
    return { check, ok: true, detail: 'the verifier accepts the programs' };
  } catch (error) {
    const fix = 'Install the latest agentguard. If that does not help, report these lines.';
    return { check, ok: false, detail: (error as Error).message, fix };
  }
}

function print({ ok, unchecked, detail, fix }: SupportCheck): void {
  const mark = unchecked ? paint('yellow', '?   ') : ok ? paint('green', 'ok  ') : paint('red', 'FAIL');
  const lines = [...detail.split('\n'), ...(fix ? [fix] : [])];
  console.log(`${mark}  ${lines.map(printable).join('\n      ')}`);
}

function conclusion(findings: SupportCheck[]): string {
  if (findings.some(({ ok }) => !ok)) return 'This machine cannot enforce a policy until that is fixed.';
  return findings.some(({ unchecked }) => unchecked)
    ? 'Nothing was found against this kernel. "sudo agentguard doctor" checks the rest.'
    : 'This kernel can enforce a policy.';
}

export async function doctor({ json, fix, undo, yes }: DoctorOptions): Promise<number> {
  if (undo) return undoBootChange(yes);
  const support = checkSupport();
  const faults = support.filter(({ ok }) => !ok);
  if (fix && faults.length === 1 && faults[0]?.check === LSM_CHECK) return offerBootChange(yes);
  const findings = [...support, checkPrograms(faults.length === 0)];
  findings.forEach(json ? printJson : print);
  if (!json) console.log(`\n${conclusion(findings)}`);
  return findings.every(({ ok }) => ok) ? EXIT.yes : EXIT.cannot;
}
