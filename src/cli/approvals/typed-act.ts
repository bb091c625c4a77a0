/** Turns what was typed after `ask` or `allow` into the act that the kernel would judge. */
import { accessSync, constants } from 'node:fs';
import { attempt } from '../../base/attempt.js';
import type { Bytes } from '../../base/bytes.js';
import { printable, quote } from '../../policy/diagnostics.js';
import { withPorts } from '../../policy/exact-act.js';
import type { ExactAct, Verb } from '../../policy/model.js';
import { BECOMING_ROOT, parseExactAct } from '../../policy/read/exact-target.js';
import { Mistake } from '../../policy/read/reporter.js';
import { suggestVerb, VERBS } from '../../policy/read/sentence.js';
import { CommandError, EXIT } from '../exit.js';
import { realNameOf } from '../policy/explain-target.js';

function findProgram(name: string): string {
  const candidates = (process.env.PATH ?? '').split(':').map((directory) => `${directory || '.'}/${name}`);
  const found = candidates.find((path) => attempt(() => accessSync(path, constants.X_OK) ?? true));
  if (found === undefined) throw new Mistake(`no program on PATH is called ${quote(name)}`, 'write its path');
  return found;
}

function readPath(written: string, verb: Verb): Bytes {
  if (written === '') throw new Mistake('the target is empty');
  return realNameOf(verb === 'run' && !written.includes('/') ? findProgram(written) : written);
}

function parseUse(target: string): ExactAct {
  const [, secret, request] = /^([\w.-]+): +([A-Z]+ [\w.:-]+\/[!-~]*(?: [!-~]+)?)$/.exec(target.trim()) ?? [];
  if (secret && request) return { verb: 'use', target: { kind: 'request', secret, request } };
  throw new Mistake(
    `${quote(target)} is not a secret and a request`,
    'write it as in "github: POST api.github.com/gists"',
  );
}

export function parseTypedAct(verbText: string, target: string): ExactAct {
  const written = verbText.toLowerCase();
  if (/^(become root|use sudo)$/.test(`${written} ${target.toLowerCase()}`)) return BECOMING_ROOT;
  try {
    if (written === 'use') return parseUse(target);
    // `requests` and `log` call a look-up "resolve".
    const verb = written === 'resolve' ? 'connect' : VERBS.find((each) => each === written);
    if (!verb)
      throw new Mistake(`unknown verb ${quote(verbText)}`, suggestVerb(written, [...VERBS, 'become root']));
    return withPorts(parseExactAct(verb, target, readPath));
  } catch (error) {
    if (!(error instanceof Mistake)) throw error;
    throw new CommandError(
      printable([error.message, error.suggestion].filter(Boolean).join('; ')),
      EXIT.usage,
    );
  }
}
