/** The daemon runs as root, so it runs only code that root alone can change, never code an agent can. */
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { PACKAGE_PARTS, PACKAGE_ROOT, RUNTIME_COPY } from '../sys/locations.js';
import { isRootsAlone, isWritableByRootAlone } from '../sys/ownership.js';
import type { Runtime } from './units.js';

/** Sources, documents and what a compiler left behind. */
const NOT_RUN = /(^(node_modules|obj|obj\.target|\.deps|deps|tests?)|\.(c|cc|cpp|h|hpp|a|map|md|ts))$/;

function findPackage(name: string, from: string): string {
  const candidate = join(from, 'node_modules', name);
  if (existsSync(join(candidate, 'package.json'))) return candidate;
  if (from === '/') throw new Error(`agentguard's dependency ${name} is not installed`);
  return findPackage(name, dirname(from));
}

/** Maps each dependency's place in a copy to its directory. It is nested only where versions differ. */
function dependencies(): Map<string, string> {
  const places = new Map([['', PACKAGE_ROOT]]);
  for (const [place, directory] of places) {
    const manifest = JSON.parse(readFileSync(join(directory, 'package.json'), 'utf8'));
    for (const name of Object.keys(manifest.dependencies ?? {})) {
      const found = findPackage(name, directory);
      const shared = join('node_modules', name);
      places.set((places.get(shared) ?? found) === found ? shared : join(place, shared), found);
    }
  }
  places.delete('');
  return places;
}

/** Calls `visit` on each needed file and directory, with its place in a copy, until `visit` returns false. */
function everyPart(visit: (source: string, place: string, top: boolean) => boolean): boolean {
  const walk = (source: string, place: string, top: boolean): boolean =>
    visit(source, place, top) &&
    (!statSync(source).isDirectory() ||
      readdirSync(source).every(
        (name) => NOT_RUN.test(name) || walk(join(source, name), join(place, name), false),
      ));
  const own = PACKAGE_PARTS.map((part) => [part, join(PACKAGE_ROOT, part)] as const);
  return [...own, ...dependencies()].every(([place, source]) => walk(source, place, true));
}

function isTrustworthy(source: string, top: boolean): boolean {
  const found = lstatSync(source);
  return top || found.isSymbolicLink() ? isRootsAlone(source) : isWritableByRootAlone(found);
}

/** Written afresh, so that the copy has root's ownership and modes and shares nothing with its source. */
function copy(source: string, target: string): void {
  if (statSync(source).isDirectory()) return;
  mkdirSync(dirname(target), { recursive: true, mode: 0o755 });
  writeFileSync(target, readFileSync(source), { mode: statSync(source).mode & 0o100 ? 0o755 : 0o644 });
}

/** Copies what the daemon and the command need, dependencies included. */
export function copyPackage(root: string): void {
  everyPart((source, place) => {
    copy(source, join(root, place));
    return true;
  });
}

/** Uses the installed Node and package if only root can change them, and otherwise paths for copies. */
export function chooseRuntime(): Runtime {
  const packageIsTrusted = everyPart((source, _, top) => isTrustworthy(source, top));
  return {
    node: isRootsAlone(process.execPath) ? process.execPath : join(RUNTIME_COPY, 'bin/node'),
    root: packageIsTrusted ? PACKAGE_ROOT : join(RUNTIME_COPY, 'agentguard'),
  };
}

/** Makes the copies that `chooseRuntime` asked for. */
export function prepareRuntime({ node, root }: Runtime): void {
  rmSync(RUNTIME_COPY, { recursive: true, force: true });
  if (node !== process.execPath) copy(process.execPath, node);
  if (root !== PACKAGE_ROOT) copyPackage(root);
}
