/** The timeline. Each verdict's lane has its own scale, or allowed acts would dwarf every denial. */
import type { Verdict } from '../data.js';
import { counted, element, figure, section, VERDICT_NAMES, VERDICTS } from './dom.js';
import { type Choice, type Choose, data, type Fact, timeOfBucket } from './selection.js';

const TICKS = 6;
const LOWEST_BAR_PERCENT = 8;

function bucketLength(): string {
  const seconds = data.bucketMs / 1000;
  if (seconds < 60) return counted(seconds, 'second');
  if (seconds < 3600) return counted(seconds / 60, 'minute');
  return seconds < 86_400 ? counted(seconds / 3600, 'hour') : counted(seconds / 86_400, 'day');
}

function lane(verdict: Verdict, chosen: Fact[], { period }: Choice): HTMLElement[] {
  const counts: number[] = Array(data.buckets).fill(0);
  for (const fact of chosen)
    if (fact.verdict === verdict) counts[fact.bucket] = (counts[fact.bucket] ?? 0) + fact.count;
  const peak = Math.max(...counts);
  const slots = counts.map((count, bucket) => {
    const bar = element('i');
    bar.style.height = count > 0 ? `${Math.max(LOWEST_BAR_PERCENT, (100 * count) / peak)}%` : '0';
    const inPeriod = period && bucket >= period[0] && bucket <= period[1];
    const slot = element('div', `slot${period ? (inPeriod ? ' chosen' : ' outside') : ''}`, bar);
    slot.title = `${timeOfBucket(bucket)}: ${figure(count)} ${VERDICT_NAMES[verdict].toLowerCase()}`;
    slot.dataset.bucket = String(bucket);
    return slot;
  });
  return [
    element(
      'div',
      `lane-name ${verdict}`,
      VERDICT_NAMES[verdict],
      element('small', '', peak > 0 ? `peak ${figure(peak)}` : 'none'),
    ),
    element('div', `lane ${verdict}`, ...slots),
  ];
}

export function timeline(chosen: Fact[], choice: Choice, choose: Choose): HTMLElement {
  const ticks = Math.min(TICKS, data.buckets);
  const labels = Array.from({ length: ticks + 1 }, (_, tick) =>
    element('span', '', timeOfBucket((tick * data.buckets) / ticks)),
  );
  const chart = element(
    'div',
    'timeline',
    ...VERDICTS.flatMap((verdict) => lane(verdict, chosen, choice)),
    element('div', 'axis', ...labels),
  );

  const bucketAt = ({ target }: Event): number => Number((target as HTMLElement).dataset.bucket);
  let pressed = Number.NaN;
  chart.addEventListener('pointerdown', (event) => {
    pressed = bucketAt(event);
  });
  chart.addEventListener('pointerup', (event) => {
    const period: [number, number] = [Math.min(pressed, bucketAt(event)), Math.max(pressed, bucketAt(event))];
    pressed = Number.NaN;
    if (!Number.isNaN(period[0])) choose({ period });
  });
  return section(
    'timeline',
    'Timeline',
    `A bar is ${bucketLength()}. Click or drag to choose a period.`,
    chart,
  );
}
