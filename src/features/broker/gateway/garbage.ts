/**
 * Forces garbage collections. Bodies pass through buffers outside V8's heap, and V8 lets 64 MB of dead ones
 * pile up before it collects. The heap itself is small, so a collection takes a few ms.
 */
const BYTES_BETWEEN_COLLECTIONS = 8 << 20;

export const GARBAGE_OPTIONS = ['--max-semi-space-size=2', '--expose-gc'];

export class GarbageMeter {
  private bytes = 0;

  readonly count = (chunk: Buffer): void => {
    this.bytes += chunk.length;
    if (this.bytes < BYTES_BETWEEN_COLLECTIONS) return;
    this.bytes = 0;
    globalThis.gc?.();
  };
}
