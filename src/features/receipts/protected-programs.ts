/** Finds the programs that the applied policy keeps a neighbourhood from writing, such as those in ~/.nvm. */
import { normalize } from 'node:path';
import { BoundedMap } from '../../base/bounded-map.js';
import type { Bytes } from '../../base/bytes.js';
import type { Needs } from '../../core/core.js';
import { firstForbidding, rulesOf } from '../../core/generations/attribution.js';
import { isWithin } from '../../sys/real-path.js';
import { invokedPath, type Origin } from './draft.js';
import type { ExecContext } from './ring.js';

const MAX_REMEMBERED = 4096;
/** The evaluator runs on the main thread, so a neighbourhood gets only so many new verdicts in a batch. */
const MAX_VERDICTS_IN_BATCH = 32;

export class ProtectedPrograms {
  private readonly verdicts = new BoundedMap<string, boolean>(MAX_REMEMBERED);
  private readonly spent = new WeakMap<Origin, number>();
  private lastNoted: ExecContext | undefined;

  constructor(private readonly parts: Needs<'policies' | 'registry'>) {}

  /** Adds the exec's program and interpreter to the origin's protected programs, if they are protected. */
  note(context: ExecContext, origin: Origin): void {
    if (context === this.lastNoted) return;
    this.lastNoted = context;
    for (const path of [invokedPath(context, context.cwd[0]), context.scriptIdentity && context.exe[0]]) {
      if (!path || !this.isProtected(path, origin)) continue;
      origin.protectedPrograms ??= new Set();
      origin.protectedPrograms.add(path);
    }
  }

  private isProtected(path: Bytes, origin: Origin): boolean {
    const { policies, registry } = this.parts;
    const applied = policies.get('applied');
    if (!applied || normalize(path) !== path || (origin.workspace && isWithin(path, origin.workspace)))
      return false;
    const key = `${applied.id} ${origin.lineage} ${path}`;
    const known = this.verdicts.get(key);
    const spent = this.spent.get(origin) ?? 0;
    if (known !== undefined || spent >= MAX_VERDICTS_IN_BATCH) return known ?? false;
    this.spent.set(origin, spent + 1);

    // Only the outermost limits count: an agent can start a stricter neighbourhood for its planted program.
    const limited = registry
      .lineageOf(origin)
      .filter((each) => policies.limits(each))
      .slice(0, 1);
    const rules = rulesOf(applied, applied.gatesOf(limited, 'enforced'));
    const verdict =
      firstForbidding(applied, limited, rules, 'write', { kind: 'path', paths: [path] }) !== undefined;
    this.verdicts.set(key, verdict);
    return verdict;
  }
}
