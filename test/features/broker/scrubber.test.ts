import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formsOf, Scrubber } from '../../../src/features/broker/scrubber.js';

const SECRET = 'dummy/key+"with?odd>bytes~~';

/** What comes out after each chunk, and then at the end. */
async function outputsOf(secret: string, chunks: string[]): Promise<string[]> {
  const scrubber = new Scrubber(formsOf([secret]));
  const outputs = chunks.map((chunk) => {
    scrubber.write(chunk);
    return String(scrubber.read() ?? '');
  });
  return [...outputs, (await scrubber.end().toArray()).join('')];
}

test('the result is the same wherever the stream is cut', async () => {
  const pieces = fc.array(fc.constantFrom(SECRET, SECRET.slice(0, 11), 'text ', '\n'), { maxLength: 12 });
  await fc.assert(
    fc.asyncProperty(pieces, fc.integer({ min: 1, max: 60 }), async (parts, size) => {
      const whole = parts.join('');
      const chunks = whole.match(new RegExp(`.{1,${size}}`, 'gs')) ?? [];
      expect((await outputsOf(SECRET, chunks)).join('')).toBe(
        whole.replaceAll(SECRET, '*'.repeat(SECRET.length)),
      );
    }),
  );
});

test.each([
  JSON.stringify(SECRET),
  JSON.stringify(SECRET).replaceAll('/', '\\/'),
  encodeURIComponent(SECRET),
  ...['', 'a:', 'abc:'].flatMap((user) =>
    (['base64', 'base64url'] as const).map((encoding) =>
      Buffer.from(`${user}${SECRET}\n`).toString(encoding),
    ),
  ),
])('%s is masked', async (spelling) => {
  const output = (await outputsOf(SECRET, [spelling])).join('');
  expect(output).toHaveLength(spelling.length);
  expect(output.replaceAll('*', '').length).toBeLessThan(10);
});

test('each line of a secret is masked', async () => {
  expect((await outputsOf('first line\nsecond line', ['> second line\r\n'])).join('')).toBe(
    '> ***********\r\n',
  );
});

test('what is held back does not depend on how near a guess is', async () => {
  const lengths = async (guess: string) =>
    (await outputsOf(SECRET, [`${'x'.repeat(100)}${guess}`, '.\n'])).map(({ length }) => length);
  expect(await lengths(SECRET.slice(0, 5))).toEqual(await lengths('wrong'));
});
