/** Adds or removes the hook in a harness's settings, and leaves the rest of the text as it is. */
import { applyEdits, type JSONPath, modify, type ParseError, parse, printParseErrorCode } from 'jsonc-parser';

export class BadSettings extends Error {}

interface Group {
  hooks?: { command?: unknown }[];
}

const OURS = /(agentguard|\/dist\/cli\/main\.js') why --hook$/;

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function readHooks(text: string): Record<string, unknown> {
  const errors: ParseError[] = [];
  const settings: unknown = parse(text, errors, { allowTrailingComma: true });
  if (errors[0]) {
    const line = text.slice(0, errors[0].offset).split('\n').length;
    throw new BadSettings(`line ${line} is not valid JSON (${printParseErrorCode(errors[0].error)})`);
  }
  if (!isObject(settings)) throw new BadSettings('it is not a JSON object');
  const { hooks = {} } = settings;
  if (!isObject(hooks)) throw new BadSettings('its "hooks" is not an object');
  return hooks;
}

function groupsOf(text: string, event: string): (Group | null)[] {
  const groups = readHooks(text)[event] ?? [];
  if (!Array.isArray(groups)) throw new BadSettings(`its "hooks.${event}" is not a list`);
  return groups;
}

function findOurs(text: string, event: string) {
  for (const [index, group] of groupsOf(text, event).entries()) {
    const handlers = Array.isArray(group?.hooks) ? group.hooks : [];
    const at = handlers.findIndex(
      (handler) => typeof handler?.command === 'string' && OURS.test(handler.command),
    );
    if (at >= 0) return { group: ['hooks', event, index], at, handlers };
  }
  return undefined;
}

/** Sets the value at `path`, or removes it if `value` is undefined. */
function set(text: string, path: JSONPath, value: unknown): string {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
  const formattingOptions = { insertSpaces: indent[0] === ' ', tabSize: indent.length };
  return applyEdits(text, modify(text, path, value, { formattingOptions }));
}

export function withHook(text: string, events: string[], command: string): string {
  return events.reduce(
    (edited, event) => {
      const ours = findOurs(edited, event);
      if (!ours) return set(edited, ['hooks', event, -1], { hooks: [{ type: 'command', command }] });
      if (ours.handlers[ours.at]?.command === command) return edited;
      return set(edited, [...ours.group, 'hooks', ours.at, 'command'], command);
    },
    text.trim() === '' ? '{}\n' : text,
  );
}

export function withoutHook(text: string, events: string[]): string {
  if (text.trim() === '') return text;
  let edited = text;
  for (const event of events) {
    for (let ours = findOurs(edited, event); ours; ours = findOurs(edited, event)) {
      // Remove the outermost JSON node that holds nothing but our hook.
      let path: JSONPath = [...ours.group, 'hooks', ours.at];
      if (ours.handlers.length === 1) path = ours.group;
      if (path === ours.group && groupsOf(edited, event).length === 1)
        path = Object.keys(readHooks(edited)).length === 1 ? ['hooks'] : ['hooks', event];
      edited = set(edited, path, undefined);
    }
  }
  readHooks(edited);
  return edited;
}
