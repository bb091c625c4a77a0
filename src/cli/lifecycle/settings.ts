import type { Retention } from '../../core/journal/retention.js';
import { readRootsFile, readSmallFile } from '../../core/settings/files.js';
import { parseHeaders } from '../../core/settings/headers.js';
import { type ParsedSettings, parseSettings } from '../../core/settings/parse.js';
import { DEFAULT_SETTINGS, type Settings } from '../../core/settings/settings.js';
import { printable } from '../../policy/diagnostics.js';
import { OTLP_HEADERS, SETTINGS } from '../../sys/locations.js';
import { CommandError, EXIT } from '../exit.js';
import { type JsonOption, printJson, printTable } from '../output.js';
import { invalidPolicy, printDiagnostics } from '../policy/file.js';

/** Reads the installed settings. The files may be missing, but only root may be able to change them. */
function readOwnSettings(): ParsedSettings {
  const source = readRootsFile(SETTINGS);
  const parsed = source ? parseSettings(source) : { settings: DEFAULT_SETTINGS, diagnostics: [], text: '' };
  const headers = parsed.settings?.events.otlp && process.getuid?.() === 0;
  if (headers) parseHeaders(OTLP_HEADERS, readRootsFile(OTLP_HEADERS, { isSecret: true }) ?? Buffer.alloc(0));
  return parsed;
}

function readSettings(file: string | undefined): ParsedSettings {
  try {
    if (file === undefined) return readOwnSettings();
    const source = readSmallFile(file);
    if (!source) throw new Error(`there is no file ${file}`);
    return parseSettings(source);
  } catch (error) {
    throw new CommandError(printable((error as Error).message), EXIT.usage);
  }
}

function describeRetention({ maxBytes, maxAgeMs }: Retention): string {
  const rounded = (amount: number): number => Number(amount.toFixed(2));
  const size = `${rounded(maxBytes / 1024 / 1024)} MiB`;
  return maxAgeMs === undefined
    ? `${size}, of any age`
    : `${size}, up to ${rounded(maxAgeMs / 86_400_000)}d old`;
}

function printSettings({ journal, receipts, events, metrics }: Settings): void {
  const sent = events.allowed ? 'denials and allowed acts' : 'denials';
  const host = metrics?.host.includes(':') ? `[${metrics.host}]` : metrics?.host;
  printTable([
    ['journal', `${describeRetention(journal)}; for denials, and again for allowed acts`],
    ['receipts', describeRetention(receipts)],
    ['journald', events.journald ? sent : 'off'],
    ['otlp', events.otlp ? `${sent}, to ${events.otlp.url}` : 'off'],
    ['metrics', metrics ? `http://${host}:${metrics.port}/metrics` : 'off'],
  ]);
}

export function settings(named: string | undefined, { json }: JsonOption): number {
  const file = named ?? SETTINGS;
  const { settings: values, diagnostics } = readSettings(named);
  if (json) {
    const placed = diagnostics.map((diagnostic) => ({ file, ...diagnostic }));
    printJson({ file, valid: values !== undefined, settings: values, diagnostics: placed });
    return values ? EXIT.yes : EXIT.usage;
  }
  // Do not quote the file's lines: they may hold a secret, and configuration tools log this output.
  printDiagnostics(file, '', diagnostics);
  if (!values) throw invalidPolicy(file, diagnostics);
  printSettings(values);
  return EXIT.yes;
}
