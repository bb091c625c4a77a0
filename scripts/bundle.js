// Makes one CommonJS file of each of agentguard's programs. Node starts that several times faster than a
// graph of ES modules, and `run` stands before every agent. `dependencies` stay in node_modules. The other
// libraries are bundled: a program needs only a part of each, or loads it after it has given up root.
// Usage: node scripts/bundle.js
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const [SOURCE, OUTPUT] = [join(ROOT, 'src'), join(ROOT, 'dist')];
const { dependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
const IS_PROGRAM = /(^|\/)(main|worker|cli\/parser|cli\/run\/watcher)\.ts$/;

/** Each module finds files from where it would be if it were compiled alone. */
function ownLocations(program) {
  const load = ({ path }) => {
    const place = JSON.stringify(`/${relative(dirname(program), path)}`);
    const url = `outerModule.require('node:url').pathToFileURL(__dirname + ${place}).href`;
    return { contents: readFileSync(path, 'utf8').replaceAll('import.meta.url', url), loader: 'ts' };
  };
  return { name: 'own locations', setup: (builder) => builder.onLoad({ filter: /\.ts$/ }, load) };
}

function bundle(name) {
  return build({
    absWorkingDir: ROOT,
    entryPoints: [join(SOURCE, name)],
    outfile: join(OUTPUT, name.replace(/ts$/, 'js')),
    bundle: true,
    metafile: true,
    mainFields: ['module', 'main'],
    external: Object.keys(dependencies),
    platform: 'node',
    format: 'cjs',
    target: 'node20',
    // A script with cached bytecode cannot use import().
    supported: { 'dynamic-import': false },
    define: { outerModule: 'module' },
    plugins: [ownLocations(join(SOURCE, name))],
  });
}

const programs = readdirSync(SOURCE, { recursive: true }).filter((name) => IS_PROGRAM.test(name));
const results = await Promise.all(programs.map(bundle));
writeFileSync(join(OUTPUT, 'package.json'), '{ "type": "commonjs" }\n');

const inputs = results.flatMap(({ metafile }) => Object.keys(metafile.inputs));
const libraries = new Set(
  inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []),
);
const licences = [...libraries].sort().map((library) => {
  const file = readdirSync(join(ROOT, library)).find((name) => /^licen[sc]e/i.test(name));
  return `${library.replace(/.*node_modules\//, '')}\n\n${readFileSync(join(ROOT, library, file), 'utf8')}`;
});
writeFileSync(join(OUTPUT, 'bundled-licences.txt'), licences.join('\n\n'));
