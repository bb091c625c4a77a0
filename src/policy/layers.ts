/** A layer is a user's or a project's own policy. Its rules add to the machine's, and lift none. */
import { join } from 'node:path';
import type { Bytes } from '../base/bytes.js';
import { isLostIn } from './changes/loosening.js';
import type { Places, Policy } from './model.js';

export const USER_LAYER = '~/.config/agentguard/policy.yaml';
export const PROJECT_LAYER = './.agentguard.yaml';

/** No file is this long, so the rules of two versions never seem to stand in one place. */
const LINES_PER_VERSION = 100_000;

/** With a `workspace` it is that project's layer, as this user has it. Otherwise it is the user's own. */
export interface Layer {
  uid: number;
  workspace?: Bytes;
  file: Bytes;
}

/** Whether a file at this absolute path would be some user's or project's layer. */
export function isLayerFile(path: string): boolean {
  return [USER_LAYER, PROJECT_LAYER].some((each) => path.endsWith(each.slice(1)));
}

export function layerKind({ workspace }: Layer): 'user' | 'project' {
  return workspace === undefined ? 'user' : 'project';
}

export function layerKey({ uid, workspace }: Omit<Layer, 'file'>): string {
  return `${uid} ${workspace ?? ''}`;
}

/** The layers that this user's agents in these places would have, if the files exist. */
export function layersAt(uid: number, { ownHome, workspace }: Omit<Places, 'homes'>): Layer[] {
  return [
    ...(ownHome === undefined ? [] : [{ uid, file: join(ownHome, USER_LAYER.slice(1)) }]),
    ...(workspace === undefined ? [] : [{ uid, workspace, file: join(workspace, PROJECT_LAYER) }]),
  ];
}

/** For each earlier version of a file, the indexes of its rules that the current one may have dropped. */
export function keptRules(earlier: Policy[], current: Policy): number[][] {
  const isLost = isLostIn(current);
  return earlier.map(({ rules }) => rules.flatMap((rule, index) => (isLost(rule) ? index : [])));
}

/** The current version, with the kept rules of the earlier ones after its own. */
export function withKeptRules(earlier: Policy[], current: Policy, kept: number[][]): Policy {
  const old = earlier.flatMap(({ rules }, version) =>
    rules
      .filter((_, index) => kept[version]?.includes(index))
      .map((rule) => ({ ...rule, line: rule.line + (version + 1) * LINES_PER_VERSION })),
  );
  return { ...current, rules: [...current.rules, ...old] };
}

export function isKeptRule({ line }: { line: number }): boolean {
  return line > LINES_PER_VERSION;
}
