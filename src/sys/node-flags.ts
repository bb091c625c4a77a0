/** The flags for the Node processes that stay running. */

/**
 * V8 optimises a function once it has run some 200 KB of bytecode, which in a process that works in short
 * bursts costs more than it ever saves. Later releases of Node have no such flag, and refuse to start with it.
 */
const OPTIMISE_LATE = process.versions.node.startsWith('20.') ? ['--interrupt-budget=1500000'] : [];

/** V8 would otherwise keep some 60 MB that one burst of work had used. */
export function frugalFlags(youngMegabytes: number): string[] {
  return [`--max-semi-space-size=${youngMegabytes}`, '--v8-pool-size=1', ...OPTIMISE_LATE];
}
