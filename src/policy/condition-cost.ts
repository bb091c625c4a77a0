/** An upper bound on a CEL expression's cost. The library sets none, and agents choose some of the facts. */
import type { ASTNode } from '@marcbachmann/cel-js';
import type { Facts } from './model.js';

interface Bound {
  /** Characters and items in the value. */
  size: number;
  /** Items in the value, those of inner lists included. */
  items: number;
  steps: number;
}

export const LOOPS = ['all', 'exists', 'exists_one', 'filter', 'map'];

export function childrenOf(node: ASTNode): ASTNode[] {
  if (node.op === 'value' || node.op === 'id') return [];
  return ([node.args].flat(2) as unknown[]).filter((part): part is ASTNode => typeof part === 'object');
}

/** Estimates how many instructions a regular expression compiles to. RE2 caps nested counts at 1,000. */
export function regexSize(pattern: string): number {
  const counts = [...pattern.matchAll(/\{(?:\d*,)?(\d+),?\}/g)].map((match) => Math.max(1, Number(match[1])));
  const nested = /\)\{/.test(pattern)
    ? counts.reduce((product, count) => product * count, 1)
    : Math.max(1, ...counts);
  return pattern.length * Math.min(nested, 1000);
}

function sum(bounds: Bound[]): Bound {
  const total = { size: 1, items: 0, steps: 0 };
  for (const { size, items, steps } of bounds) {
    total.size += size;
    total.items += items;
    total.steps += steps;
  }
  return { ...total, steps: total.steps + total.size };
}

function boundOfLoop(
  name: string,
  list: Bound,
  [variable, ...body]: ASTNode[],
  scope: Map<string, Bound>,
): Bound {
  const inner = new Map(scope).set(String(variable?.args), { ...list, steps: 1 });
  const round = sum(body.map((part) => boundOf(part, inner)));
  // A round of the interpreter costs far more than comparing one character.
  const steps = list.steps + list.items * (round.steps + 20);
  if (name === 'map') return { size: list.items * round.size, items: list.items * (round.items + 1), steps };
  return name === 'filter' ? { ...list, steps } : { size: 1, items: 0, steps };
}

function boundOf(node: ASTNode, scope: Map<string, Bound>): Bound {
  if (node.op === 'value') return { size: String(node.args).length + 1, items: 0, steps: 1 };
  if (node.op === 'id') return scope.get(node.args) ?? { size: 1, items: 0, steps: 1 };
  if (node.op === 'rcall' && LOOPS.includes(node.args[0])) {
    return boundOfLoop(node.args[0], boundOf(node.args[1], scope), node.args[2], scope);
  }
  const parts = childrenOf(node).map((child) => boundOf(child, scope));
  const whole = sum(parts);
  if (node.op === 'list' || node.op === 'map') return { ...whole, items: whole.items + parts.length };
  if (['&&', '||', '!_', '==', '!=', 'in'].includes(node.op)) return { ...whole, size: 1, items: 0 };
  if (node.op !== 'rcall') return whole;
  const [method, , [argument]] = node.args;
  if (method === 'split') return { ...whole, size: 2 * whole.size, items: whole.size };
  if (method === 'join') return sum([{ ...whole, size: whole.size + whole.items * (parts[1]?.size ?? 0) }]);
  if (method.startsWith('matches')) {
    return { size: 1, items: 0, steps: whole.steps + whole.size * regexSize(String(argument?.args)) };
  }
  return whole;
}

export function stepsToEvaluate(expression: ASTNode, facts: Facts): number {
  const scope = new Map<string, Bound>();
  for (const [name, value] of Object.entries(facts)) {
    const texts = [value].flat().map(String);
    const size = texts.reduce((total, text) => total + text.length + 1, 1);
    scope.set(name, { size, items: Array.isArray(value) ? value.length : 0, steps: 1 });
  }
  return boundOf(expression, scope).steps;
}
