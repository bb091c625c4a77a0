// Writes src/abi/generated.ts from bpf/include/*abi.h, with values that clang computes for the BPF target.
// It holds only the names that src/ and test/ import from it: to use another, import it and run this.
// Usage: node scripts/generate-abi.js [--check]
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { machine } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const OUTPUT = join(ROOT, 'src/abi/generated.ts');
const CLANG = execFileSync(join(ROOT, 'scripts/find-clang.sh'), { encoding: 'utf8' }).trim();
const LINE_WIDTH = 110;
const BANNER = `// Generated from bpf/include/*abi.h, which explain each name. Do not edit: run \`npm run abi\`.
// A struct is its \`sizeof\` and its fields' byte offsets. An enum is a list of names, indexed by value.
`;

const kebabCase = (name) => name.toLowerCase().replaceAll('_', '-');
const camelCase = (name) => name.toLowerCase().replace(/_(.)/g, (_, letter) => letter.toUpperCase());

/** The C names with a prefix, as a list of strings: its name, its element type, and how to spell each. */
const LISTS = {
  POLICY_: ['POLICY_SLOTS', 'PolicySlot'],
  CHANNEL_: ['CHANNELS', 'Channel'],
  VERB_: ['KERNEL_VERBS', 'KernelVerb'],
  START_: ['STARTS', 'Start'],
  FACT_: ['ACT_FACTS'],
  TARGET_: ['TARGET_KINDS', 'TargetKind'],
  REASON_: ['REASONS', 'Reason'],
  SHORTAGE_: ['SHORTAGES', 'Shortage', camelCase],
  STORAGE_: ['STORAGES', 'Storage'],
  NOTICE_: ['NOTICE_KINDS', 'NoticeKind'],
  USE_: ['USES', 'Use'],
  LOSS_: ['LOSSES', 'Loss'],
  SENSOR_: ['SENSOR_KINDS', 'SensorKind'],
};
/** The C names with a prefix, as an object of their values. */
const GROUPS = { FORM_: 'ADDRESS_FORM', STREAM_: 'STREAM', TRAIT_: 'TRAIT', CONTENT_: 'CONTENT' };

function filesIn(folder, suffix) {
  const names = readdirSync(join(ROOT, folder), { recursive: true }).filter((name) => name.endsWith(suffix));
  return names.sort().map((name) => join(ROOT, folder, name));
}

const captures = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]);

function importedNames() {
  const sources = [...filesIn('src', '.ts'), ...filesIn('test', '.ts')].map((file) =>
    readFileSync(file, 'utf8'),
  );
  const lists = captures(sources.join('\n'), /\{([^{}]*)\} from '[^']*\/abi\/generated\.js'/g);
  return new Set(lists.join().match(/\w+/g));
}

/** Returns each C expression's value. -Wpadded refuses a struct with a hole, which could leak kernel memory. */
function evaluate(headers, expressions) {
  const flags = [
    '-target',
    'bpf',
    '-idirafter',
    `/usr/include/${machine()}-linux-gnu`,
    '-Wpadded',
    '-Werror',
  ];
  const input = [
    ...headers.map((header) => `#include "${header}"`),
    ...expressions.map((expression, index) => `const __u64 value${index} = ${expression};`),
  ].join('\n');
  const module = execFileSync(CLANG, [...flags, '-S', '-emit-llvm', '-o-', '-xc', '-'], { input }).toString();
  const values = captures(module, /^@value\d+ = .*constant i64 (\d+)/gm).map(Number);
  if (values.length !== expressions.length || !values.every(Number.isSafeInteger))
    throw new Error('an ABI value is negative, or too large for a number');
  return new Map(expressions.map((expression, index) => [expression, values[index]]));
}

/** Puts the items on one line if they fit, and otherwise fills indented lines with them. */
function filled(open, items, close) {
  const space = open.endsWith('{') ? ' ' : '';
  const whole = `${open}${space}${items.join(', ')}${space}${close}`;
  if (whole.length <= LINE_WIDTH) return whole;
  const lines = [];
  for (const item of items) {
    const fits = lines.length > 0 && `${lines.at(-1)} ${item},`.length <= LINE_WIDTH;
    lines.push(`${fits ? lines.pop() : ' '} ${item},`);
  }
  return [open, ...lines, close].join('\n');
}

function generate() {
  const wanted = importedNames();
  const headers = filesIn('bpf/include', 'abi.h');
  const text = headers.map((file) => readFileSync(file, 'utf8').replace(/\/\*.*?\*\//gs, '')).join('\n');
  const enumerators = captures(text, /^enum \w+ \{(.*?)\}/gms).flatMap((body) =>
    captures(body, /^\t(\w+)/gm),
  );
  const constants = [...captures(text, /^#define (\w+) /gm), ...enumerators];
  const structs = [...text.matchAll(/^struct (\w+) \{(.*?)^\}/gms)].map(([, name, body]) => ({
    name: name.toUpperCase(),
    fields: [
      ['sizeof', `sizeof(struct ${name})`],
      ...captures(body, /(\w+)(?:\[\w+\])*;/g).map((field) => [
        field,
        `__builtin_offsetof(struct ${name}, ${field})`,
      ]),
    ],
  }));
  const groups = Object.entries(GROUPS).map(([prefix, name]) => ({
    name,
    fields: constants
      .filter((each) => each.startsWith(prefix))
      .map((each) => [camelCase(each.slice(prefix.length)), each]),
  }));
  const objects = [...groups, ...structs].filter(({ name }) => wanted.has(name));
  const values = evaluate(headers, [
    ...constants,
    ...objects.flatMap(({ fields }) => fields.map(([, inC]) => inC)),
  ]);

  // An enum's last member may be its count, such as CHANNELS. In TypeScript that name is the list.
  const lists = Object.entries(LISTS).flatMap(([prefix, [name, type, spell = kebabCase]]) => {
    const members = enumerators.filter((each) => each.startsWith(prefix) && each !== name);
    if (members.some((member, index) => values.get(member) !== index))
      throw new Error(`${prefix}* has a gap`);
    const items = members.map((member) => `'${spell(member.slice(prefix.length))}'`);
    const list = filled(`export const ${name} = [`, items, '] as const;');
    if (wanted.has(type)) return [list, `export type ${type} = (typeof ${name})[number];`];
    return wanted.has(name) ? [list] : [];
  });
  const listNames = Object.values(LISTS).map(([name]) => name);
  const literal = (value) => (value > 0x10000 ? `0x${value.toString(16)}` : value);
  const numbers = constants
    .filter((name) => wanted.has(name) && !listNames.includes(name))
    .map((name) => `export const ${name} = ${literal(values.get(name))};`);
  const layouts = objects.map(({ name, fields }) =>
    filled(
      `export const ${name} = {`,
      fields.map(([key, inC]) => `${key}: ${values.get(inC)}`),
      '} as const;',
    ),
  );
  return [BANNER, ...numbers, '', ...lists, '', ...layouts, ''].join('\n');
}

if (!process.argv.includes('--check')) {
  writeFileSync(OUTPUT, generate());
} else if (readFileSync(OUTPUT, 'utf8') !== generate()) {
  console.error('src/abi/generated.ts is stale: run `npm run abi`');
  process.exitCode = 1;
}
