/** The data, what the reader has chosen of it, and the rows that are left. */
import type { Heading, PageNeighbourhood, PageProcess, ReportData } from '../data.js';

export const data: ReportData = JSON.parse(document.getElementById('data')?.textContent ?? '');

export interface Choice {
  text?: string;
  verdict?: string;
  action?: string;
  rule?: string;
  tag?: string;
  neighbourhood?: string;
  /** With all beneath it. */
  process?: number;
  /** The first and last bucket. */
  period?: [number, number];
}

export type Choose = (change: Choice) => void;

export interface Fact extends Heading {
  process: number;
  program: string;
  folded: boolean;
  target: string;
  bucket: number;
  count: number;
}

const facts: Fact[] = data.rows.map(([heading, process, target, bucket, count, folded]) => {
  const { verdict, action, kind, rule, because, concern } = data.headings[heading] as Heading;
  const { program } = data.processes[process] as PageProcess;
  return {
    verdict,
    action,
    kind,
    rule,
    because,
    concern,
    folded: folded === 1,
    process,
    program: folded ? '' : program,
    target: data.targets[target] as string,
    bucket,
    count,
  };
});

export function neighbourhoodOf({ neighbourhood }: PageProcess): PageNeighbourhood {
  return data.neighbourhoods[neighbourhood] as PageNeighbourhood;
}

function processesChosen({ tag, neighbourhood, process }: Choice): boolean[] {
  const beneath: boolean[] = [];
  return data.processes.map((each, index) => {
    const { tags, lineage } = neighbourhoodOf(each);
    beneath[index] = process === undefined || index === process || beneath[each.parent] === true;
    return (
      beneath[index] &&
      (!tag || tags.includes(tag)) &&
      (!neighbourhood || lineage.includes(Number(neighbourhood)))
    );
  });
}

/** Whatever their time, so that the timeline can show what lies outside the chosen period. */
export function factsChosen(choice: Choice): Fact[] {
  const { verdict, action, rule } = choice;
  const processes = processesChosen(choice);
  const text = choice.text?.trim().toLowerCase();
  const mentions = ({ target, program, rule }: Fact): boolean =>
    !text || [target, program, rule].some((each) => each.toLowerCase().includes(text));
  return facts.filter(
    (fact) =>
      processes[fact.process] &&
      (!verdict || fact.verdict === verdict) &&
      (!action || fact.action === action) &&
      (!rule || fact.rule === rule) &&
      mentions(fact),
  );
}

export function groupedBy<Item>(items: Item[], keyOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

const DAY_MS = 86_400_000;
const clock = new Intl.DateTimeFormat('en-GB', {
  ...(data.buckets * data.bucketMs > DAY_MS / 2 && { day: 'numeric', month: 'short' }),
  hour: '2-digit',
  minute: '2-digit',
  ...(data.bucketMs < 60_000 && { second: '2-digit' }),
});

/** When it begins. */
export function timeOfBucket(bucket: number): string {
  return clock.format(data.start + bucket * data.bucketMs);
}
