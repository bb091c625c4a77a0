import { checkSupport } from '../kernel/support.js';
import { printable } from '../policy/diagnostics.js';
import { EXIT } from './exit.js';
import { type JsonOption, paint, printJson } from './output.js';

export function doctor({ json }: JsonOption): number {
  const findings = checkSupport();
  const able = findings.every(({ ok }) => ok);
  if (json) {
    findings.forEach(printJson);
  } else {
    for (const { ok, detail, fix } of findings) {
      console.log(`${ok ? paint('green', 'ok  ') : paint('red', 'FAIL')}  ${printable(detail)}`);
      if (fix) console.log(`      ${printable(fix)}`);
    }
    console.log(
      able
        ? '\nThis kernel can enforce a policy.'
        : '\nThis machine cannot enforce a policy until that is fixed.',
    );
  }
  return able ? EXIT.yes : EXIT.cannot;
}
