import { createInterface } from 'node:readline';

/** Asks on the terminal. Anything but a yes, the end of input included, is a no. */
export async function answersYes(question: string): Promise<boolean> {
  process.stderr.write(`${question} [y/N] `);
  const lines = createInterface({ input: process.stdin });
  const { value: answer = '' } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  return /^y(es)?$/i.test(answer.trim());
}
