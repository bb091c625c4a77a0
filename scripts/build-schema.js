// Precompiles the policy's JSON Schema, which saves every command the time of loading and running ajv.
// Usage: node scripts/build-schema.js [OUTPUT]
import { mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Ajv } from 'ajv';
import standaloneCode from 'ajv/dist/standalone/index.js';

export function compileSchema() {
  const schema = JSON.parse(readFileSync(new URL('../policies/policy.schema.json', import.meta.url), 'utf8'));
  // `verbose` attaches the schema to each error, and suggestions are drawn from it.
  const ajv = new Ajv({ allErrors: true, allowUnionTypes: true, verbose: true, code: { source: true } });
  return { ajv, validate: ajv.compile(schema) };
}

if (process.argv[1] && realpathSync(process.argv[1]) === fileURLToPath(import.meta.url)) {
  const output =
    process.argv[2] ?? fileURLToPath(new URL('../dist/policy/schema-validator.cjs', import.meta.url));
  const { ajv, validate } = compileSchema();
  mkdirSync(dirname(output), { recursive: true });
  writeFileSync(output, standaloneCode(ajv, validate));
}
