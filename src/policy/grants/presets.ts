/** The grants for well-known services, in policies/presets/. */
import { readdirSync, readFileSync } from 'node:fs';
import { load } from 'js-yaml';
import { didYouMean } from '../../base/did-you-mean.js';
import { quote } from '../diagnostics.js';
import type { ImportSource } from '../model.js';
import { Mistake } from '../read/reporter.js';

const PRESETS = new URL('../../../policies/presets/', import.meta.url);

export interface Preset {
  name: string;
  /**
   * A request goes to the first that has its host and path. One with no `url` needs the grant's `upstream`,
   * and one with no `header` signs for AWS.
   */
  upstreams: { url?: string; path?: string; header?: string }[];
  env: Record<string, string>;
  unset?: string[];
  files?: Record<string, string>;
  read: string[];
  /** What `access: write` adds to `read`. */
  write?: string[];
  except?: string[];
  /** It serves git, so pushes are judged even if the grant names no ref. */
  git?: boolean;
  import?: ImportSource;
}

export function presetNames(): string[] {
  return readdirSync(PRESETS).map((file) => file.replace('.yaml', ''));
}

export function parsePreset(text: string): Preset {
  const name = text.trim().toLowerCase();
  if (!presetNames().includes(name))
    throw new Mistake(
      `there is no preset ${quote(text)}`,
      didYouMean(name, presetNames(), 'the presets are'),
    );
  return { name, ...(load(readFileSync(new URL(`${name}.yaml`, PRESETS), 'utf8')) as Omit<Preset, 'name'>) };
}
