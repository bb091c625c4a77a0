import { setTimeout as sleep } from 'node:timers/promises';

export async function withTimeout<T>(promise: Promise<T>, timeoutMs: number): Promise<T> {
  if (timeoutMs === Number.POSITIVE_INFINITY) return promise;
  let timer: NodeJS.Timeout | undefined;
  const expiry = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new Error(`Timed out after ${timeoutMs} ms`)), timeoutMs);
  });
  try {
    return await Promise.race([promise, expiry]);
  } finally {
    clearTimeout(timer);
  }
}

export type Truthy<T> = Exclude<T, false | 0 | '' | null | undefined>;

/** Calls `probe` until it returns something truthy, and returns that. */
export async function poll<T>(
  probe: () => T | Promise<T>,
  what: string,
  timeoutMs: number,
): Promise<Truthy<T>> {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    const value = await probe();
    if (value) return value as Truthy<T>;
    if (performance.now() > deadline) throw new Error(`Still false after ${timeoutMs} ms: ${what}`);
    await sleep(100);
  }
}
