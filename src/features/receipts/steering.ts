/** Variables that change what a program runs, and which of them were set inside a neighbourhood. */
import { BoundedMap } from '../../base/bounded-map.js';
import type { Bytes } from '../../base/bytes.js';

const STEERING_NAME = new RegExp(
  `^(?:${[
    'P?NPM_CONFIG_.*|YARN_.*|NODE_(?:OPTIONS|PATH)',
    '(?:GNU)?MAKEFLAGS|MFLAGS|MAKEFILES',
    'LD_(?:PRELOAD|AUDIT|LIBRARY_PATH)|BASH_ENV|BASH_FUNC_.*|SHELLOPTS',
    'PYTHON(?:PATH|HOME)|PYTEST_(?:ADDOPTS|PLUGINS)|RUBYOPT|PERL5OPT',
    'GOFLAGS|RUSTC_WRAPPER|CARGO_TARGET_.*_RUNNER|JAVA_TOOL_OPTIONS|MAVEN_ARGS|GRADLE_OPTS',
  ].join('|')})$`,
  'is',
);
const MAX_REMEMBERED_STARTS = 4096;

export function isSteering(name: string): boolean {
  return STEERING_NAME.test(name);
}

/** How a neighbourhood's first program was started, which was the person's doing. */
export interface Start {
  time: number;
  /** The SHA-256 of each steering variable's value. */
  steering: Map<Bytes, string>;
}

export class Starts {
  private readonly byNeighbourhood = new BoundedMap<number, Start>(MAX_REMEMBERED_STARTS);

  /** Call it for the exec of the process that started the neighbourhood. */
  note(neighbourhood: number, start: Start): void {
    if (!this.byNeighbourhood.has(neighbourhood)) this.byNeighbourhood.set(neighbourhood, start);
  }

  /** The outermost start counts, since an agent chooses a nested one. Undefined if an earlier daemon saw it. */
  of(lineage: number[]): Start | undefined {
    return lineage.map((id) => this.byNeighbourhood.get(id)).find(Boolean);
  }
}
