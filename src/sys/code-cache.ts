/**
 * Loads a script of the build with the bytecode that V8 made of it in an earlier run, since compiling is a
 * third of a short command's work.
 */
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { Script } from 'node:vm';
import { attempt } from '../base/attempt.js';

/** V8 checks only its version number, and crashes on bytecode from another build of that version. */
function cacheOf(file: string): string {
  return `${file}.${process.arch}-${process.version}-${statSync(process.execPath).size}.cache`;
}

/** Runs a CommonJS file, and returns its exports. With `saves`, it writes the cache as the process exits. */
export function requireCached(file: string, { saves = false } = {}): unknown {
  const code = `(function (module, exports, require, __dirname) {${readFileSync(file, 'utf8')}\n})`;
  const cachedData = saves ? undefined : attempt(() => readFileSync(cacheOf(file)));
  const script = new Script(code, { filename: file, cachedData });
  if (saves) process.on('exit', () => writeFileSync(cacheOf(file), script.createCachedData()));
  const module = { exports: {}, require: createRequire(file) };
  script.runInThisContext()(module, module.exports, module.require, dirname(file));
  return module.exports;
}
