import { existsSync } from 'node:fs';
import { chmod, cp, mkdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { runOnHost } from './host.js';
import { checkoutDir } from './paths.js';

const builtFiles = ['package.json', 'dist', 'policies', 'build/Release/agentguard.node'];
const compilerLeftovers = /\/better-sqlite3\/(deps|build\/Release\/(obj|obj\.target|\.deps|sqlite3\.a))$/;

/** Copies what `npm install -g --prefix PREFIX` installed. */
export async function stageInstalledProduct(prefix: string, dir: string): Promise<void> {
  await mkdir(dir, { recursive: true });
  await runOnHost('cp', ['-R', `${join(prefix, 'lib/node_modules/agentguard')}/.`, dir]);
}

/** Copies as much of the checkout's build as exists. */
export async function stageBuild(dir: string): Promise<void> {
  await copyFromCheckout(builtFiles, dir);
  const bin = join(dir, 'dist/cli/main.js');
  if (existsSync(bin)) await chmod(bin, 0o755);
}

export async function stageDependencies(dir: string): Promise<void> {
  const lock: { packages: Record<string, { dev?: boolean }> } = JSON.parse(
    await readFile(join(checkoutDir, 'package-lock.json'), 'utf8'),
  );
  const production = Object.entries(lock.packages).filter(([path, { dev }]) => path !== '' && !dev);
  const outermost = production.map(([path]) => path).filter((path) => !path.includes('/node_modules/'));
  await copyFromCheckout(outermost, dir);
}

async function copyFromCheckout(paths: string[], dir: string): Promise<void> {
  const filter = (source: string) => !compilerLeftovers.test(source);
  const present = paths.filter((path) => existsSync(join(checkoutDir, path)));
  await Promise.all(
    present.map((path) =>
      cp(join(checkoutDir, path), join(dir, path), { recursive: true, verbatimSymlinks: true, filter }),
    ),
  );
}
