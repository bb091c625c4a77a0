/** JSON, with the comments and trailing commas that several harnesses allow. */
import {
  applyEdits,
  findNodeAtLocation,
  getNodeValue,
  modify,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from 'jsonc-parser';
import { lineAt, Unreadable } from '../../../base/unreadable.js';
import type { Edit, FileFormat } from './format.js';
import { itemsIn } from './keys.js';
import { BYTE_ORDER_MARK, textOf } from './text.js';

/** Duplicate keys are refused, because parsers differ on which one counts. */
function refuseDuplicates(node: Node, text: string): void {
  const seen = new Set<string>();
  for (const child of node.children ?? []) {
    const key = child.type === 'property' ? child.children?.[0]?.value : undefined;
    if (seen.has(key)) throw new Unreadable(`has a duplicate key on line ${lineAt(text, child.offset)}`);
    if (key !== undefined) seen.add(key);
    refuseDuplicates(child, text);
  }
}

function parse(text: string): Node | undefined {
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (error)
    throw new Unreadable(
      `is not valid JSON on line ${lineAt(text, error.offset)} (${printParseErrorCode(error.error)})`,
    );
  if (root) refuseDuplicates(root, text);
  return root;
}

/** If a non-object lies on the edit's path, returns an edit that replaces it with nested objects. */
function reachable(text: string, { path, value }: Edit): Edit {
  const root = parse(text);
  const blocked = path.findIndex((_, depth) => {
    const node = root && findNodeAtLocation(root, path.slice(0, depth));
    return node !== undefined && node.type !== 'object';
  });
  if (blocked < 0 || value === undefined) return { path, value };
  return {
    path: path.slice(0, blocked),
    value: path.slice(blocked).reduceRight<unknown>((inner, key) => ({ [key]: inner }), value),
  };
}

/** Removes a property by hand, since the library's removal would delete the comments around it. */
function remove(text: string, path: string[]): string {
  const root = parse(text);
  const property = root && findNodeAtLocation(root, path)?.parent;
  if (!property) return text;
  const siblings = property.parent?.children ?? [];
  const previous = siblings[siblings.indexOf(property) - 1];
  const commaAfter = (node: Node): number | undefined => {
    const gap = /(?:\s|\/\/.*|\/\*[\s\S]*?\*\/)*/y;
    gap.lastIndex = node.offset + node.length;
    gap.exec(text);
    return text[gap.lastIndex] === ',' ? gap.lastIndex : undefined;
  };
  const comma = commaAfter(property) ?? (previous && commaAfter(previous));
  const end = property.offset + property.length;
  const endsLine = /^,?[ \t]*\r?\n/.test(text.slice(end, end + 100));
  const start = endsLine ? text.slice(0, property.offset).trimEnd().length : property.offset;
  const cuts = [
    { offset: start, length: end - start },
    ...(comma === undefined ? [] : [{ offset: comma, length: 1 }]),
  ];
  return applyEdits(
    text,
    cuts.map((cut) => ({ ...cut, content: '' })),
  );
}

function set(text: string, edit: Edit): string {
  if (edit.value === undefined) return remove(text, edit.path);
  const { path, value } = reachable(text, edit);
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0];
  const formattingOptions = indent ? { insertSpaces: indent[0] === ' ', tabSize: indent.length } : undefined;
  return applyEdits(text, modify(text, path, value, { formattingOptions }));
}

export const json: FileFormat = {
  items(bytes, reading) {
    const root = parse(textOf(bytes));
    return itemsIn(root && getNodeValue(root), reading);
  },

  edit(bytes, edits) {
    const mark = bytes.toString('utf8', 0, 3) === BYTE_ORDER_MARK ? BYTE_ORDER_MARK : '';
    return Buffer.from(mark + edits.reduce(set, textOf(bytes)));
  },
};
