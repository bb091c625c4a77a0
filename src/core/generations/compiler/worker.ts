/** The thread that compiles policies. */
import { CompileError, type Host } from '../../../compile/compile.js';
import type { Policy } from '../../../policy/model.js';
import { serveDaemon } from '../../../sys/helper/serve.js';
import { parsePolicy } from '../parse.js';
import { type Image, ImageBuilder } from './images.js';

export type CompilerCalls = {
  /** Returns a CompileError's message in place of an image. */
  compile(inputs: { text: string; host: Host }): Promise<Image | string>;
};

serveDaemon<undefined, CompilerCalls>(() => {
  const builder = new ImageBuilder();
  let last: { text: string; policy: Policy } | undefined;
  return {
    async compile({ text, host }) {
      if (last?.text !== text) last = { text, policy: await parsePolicy(text) };
      try {
        return builder.build(last.policy, host);
      } catch (error) {
        if (error instanceof CompileError) return error.message;
        throw error;
      }
    },
  };
});
