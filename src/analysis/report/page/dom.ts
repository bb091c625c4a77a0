/** The only way that the page makes elements. A string is always a text node. */
import type { Verdict } from '../data.js';

export type Child = Node | string | false | undefined;
export type Counts = Record<Verdict, number>;

export const VERDICT_NAMES: Record<Verdict, string> = {
  denied: 'Denied',
  'would-deny': 'Would deny',
  allowed: 'Allowed',
};
export const VERDICTS = Object.keys(VERDICT_NAMES) as Verdict[];

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className = '',
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter((child) => child !== false && child !== undefined));
  return made;
}

export function button(className: string, onClick: () => void, ...children: Child[]): HTMLButtonElement {
  const made = element('button', className, ...children);
  made.addEventListener('click', onClick);
  return made;
}

export function section(id: string, title: string, hint: string, ...children: Child[]): HTMLElement {
  const made = element(
    'section',
    '',
    element('div', 'title', element('h2', '', title), element('p', 'hint', hint)),
    ...children,
  );
  made.id = id;
  return made;
}

const numbers = new Intl.NumberFormat('en');

export function figure(count: number): string {
  return numbers.format(count);
}

export function counted(count: number, noun: string): string {
  return `${figure(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function noCounts(): Counts {
  return { denied: 0, 'would-deny': 0, allowed: 0 };
}

export function totalOf(counts: Counts): number {
  return counts.denied + counts['would-deny'] + counts.allowed;
}

/** Each pill names its verdict, for readers who cannot tell the colours apart. */
export function denialPills(counts: Counts): HTMLElement[] {
  return VERDICTS.filter((verdict) => verdict !== 'allowed' && counts[verdict] > 0).map((verdict) =>
    element('span', `pill ${verdict}`, `${figure(counts[verdict])} ${VERDICT_NAMES[verdict].toLowerCase()}`),
  );
}

export function lastName(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1) || path;
}

/** Renders the `first` items into `parent`, and returns a button that shows more. */
export function fewAtATime<Item>(
  parent: HTMLElement,
  items: Item[],
  first: number,
  render: (item: Item) => Node,
): HTMLElement {
  let shown = 0;
  const show = (count: number): void => {
    parent.append(...items.slice(shown, shown + count).map(render));
    shown += count;
    more.textContent = `Show more (${figure(items.length - shown)})`;
    more.hidden = shown >= items.length;
  };
  const more = button('link more', () => show(100));
  // If only one item would be left, show it: the button would take as much room.
  show(items.length === first + 1 ? items.length : first);
  return more;
}
