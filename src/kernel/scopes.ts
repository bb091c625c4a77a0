/** The digests and scopes by which the kernel finds approvals and layers. */
import { randomInt } from 'node:crypto';
import {
  NAME_PRIME,
  SCOPE,
  SCOPE_SETTINGS,
  SEED_ABSTRACT,
  SEED_ADDRESS,
  SEED_HOST,
  SEED_PATH,
} from '../abi/generated.js';
import type { Bytes } from '../base/bytes.js';
import { encodeAddress, keyedDigest, spellPath, words } from './encoding.js';
import { openMap } from './programs.js';

/** Whose agents: one tree's, a user's in one workspace, or all of a user's. */
export interface Scope {
  uid: number;
  workspace?: Bytes;
  tree?: number;
}

const ONLY_ENTRY = words(0);

export class Scopes {
  private readonly map = openMap('scope_settings');
  private readonly settings = this.map.get(ONLY_ENTRY) as Buffer;

  /** The keys last as long as the pins, since the digests in other maps do. */
  constructor() {
    if (this.settings.readUInt32LE(SCOPE_SETTINGS.keys) !== 0) return;
    words(randomInt(2, NAME_PRIME), randomInt(2, NAME_PRIME)).copy(this.settings, SCOPE_SETTINGS.keys);
    this.map.set(ONLY_ENTRY, this.settings);
  }

  get hasLayers(): boolean {
    return this.settings.readUInt32LE(SCOPE_SETTINGS.has_layers) !== 0;
  }

  /** Also makes the kernel judge each datagram flow again. */
  layersChanged(hasLayers: boolean): void {
    const epoch = this.settings.readUInt32LE(SCOPE_SETTINGS.layer_epoch);
    this.settings.writeUInt32LE((epoch + 1) >>> 0, SCOPE_SETTINGS.layer_epoch);
    this.settings.writeUInt32LE(Number(hasLayers), SCOPE_SETTINGS.has_layers);
    this.map.set(ONLY_ENTRY, this.settings);
  }

  ofPath(path: Bytes): Buffer {
    return this.digest(SEED_PATH, spellPath(path));
  }

  ofAbstract(name: Bytes): Buffer {
    return this.digest(SEED_ABSTRACT, `${name}/`);
  }

  ofName(name: string): Buffer {
    return this.digest(SEED_HOST, name);
  }

  ofAddress(address: number[]): Buffer {
    return this.digest(SEED_ADDRESS, encodeAddress(address).toString('latin1'));
  }

  encode({ uid, workspace, tree }: Scope): Buffer {
    const scope = Buffer.alloc(SCOPE.sizeof);
    if (tree !== undefined) scope.writeUInt32LE(tree, SCOPE.tree);
    else scope.writeUInt32LE(uid, SCOPE.uid);
    if (tree === undefined && workspace !== undefined) this.ofPath(workspace).copy(scope, SCOPE.project);
    return scope;
  }

  private digest(seed: number, bytes: Bytes): Buffer {
    const keys = [0, 4].map((at) => this.settings.readUInt32LE(SCOPE_SETTINGS.keys + at));
    return words(...keys.map((key) => keyedDigest(bytes, key, seed)));
  }
}
