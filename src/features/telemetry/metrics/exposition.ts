/** Prometheus's text format: https://prometheus.io/docs/instrumenting/exposition_formats/ */

export interface Sample {
  labels?: Record<string, string>;
  value: number;
}

export interface Metric {
  /** A name that ends in `_total` is a counter, and any other a gauge. */
  name: string;
  help: string;
  samples: Sample[];
}

export const CONTENT_TYPE = 'text/plain; version=0.0.4; charset=utf-8';

function labelText([name, value]: [string, string]): string {
  return `${name}="${value.replace(/[\\"]/g, '\\$&').replaceAll('\n', '\\n')}"`;
}

function sampleLine(name: string, { labels, value }: Sample): string {
  return `${name}${labels ? `{${Object.entries(labels).map(labelText).join(',')}}` : ''} ${value}\n`;
}

export function exposition(metrics: Metric[]): string {
  const block = ({ name, help, samples }: Metric): string =>
    `# HELP ${name} ${help}\n# TYPE ${name} ${name.endsWith('_total') ? 'counter' : 'gauge'}\n` +
    samples.map((sample) => sampleLine(name, sample)).join('');
  return metrics.map(block).join('');
}
