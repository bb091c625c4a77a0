/** Gives the image for a policy and a host: the last one if they are the same, or else a new one from a thread. */
import type { PolicySlot } from '../../../abi/generated.js';
import { CompileError } from '../../../compile/error.js';
import { startThread } from '../../../sys/helper/start.js';
import { Supervisor } from '../../../sys/helper/supervisor.js';
import { builtFile } from '../../../sys/locations.js';
import { type GenerationSource, isSameHost } from '../generation.js';
import type { Image } from './images.js';
import type { CompilerCalls } from './worker.js';

const COMPILE_MS = 240_000;
/** An idle thread is ended, which frees all that compiling used. */
const IDLE_MS = 30_000;

export class Compiler {
  private readonly last = new Map<PolicySlot, { source: GenerationSource; image: Image }>();
  private readonly thread = new Supervisor(() =>
    startThread<CompilerCalls>({
      name: 'the compiler',
      entry: builtFile('core/generations/compiler/worker.js'),
      idleMs: IDLE_MS,
    }),
  );

  remember(source: GenerationSource, image: Image): void {
    this.last.set(source.layer, { source, image });
  }

  async imageOf(source: GenerationSource): Promise<Image> {
    const { text, host } = source;
    const known = [...this.last.values()].find(
      (each) => each.source.text === text && isSameHost(each.source.host, host),
    );
    const image = known?.image ?? (await this.thread.call('compile', { text, host }, COMPILE_MS));
    if (typeof image === 'string') throw new CompileError(image);
    this.remember(source, image);
    return image;
  }

  stop(): Promise<void> {
    return this.thread.stop();
  }
}
