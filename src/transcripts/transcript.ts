/** Streams the claims of a transcript, whichever harness wrote it. */
import { BadInput, jsonLines } from '../host/json-lines.js';
import { type Claim, type Harness, type Json, timeIn, UnreadableRecord } from './claim.js';
import { ClaudeCode } from './claude-code.js';
import { Codex } from './codex.js';
import { GeminiCli } from './gemini-cli.js';

/** No command that the kernel takes is longer, and an exit code is at one end of an output. */
const KEPT_OF_STRINGS = 256 * 1024;

/** `begin` is told the time of the first dated record, before any claim, and is waited for. */
export async function* readClaims(
  file: string,
  begin: (time: number | undefined) => Promise<void>,
): AsyncGenerator<Claim> {
  const harnesses: Harness[] = [new ClaudeCode(), new Codex(), new GeminiCli()];
  let harness: Harness | undefined;
  let firstLine: number | undefined;
  let firstTime: number | undefined;
  let begun: Promise<void> | undefined;

  for await (const { line, value } of jsonLines(file, { keptOfStrings: KEPT_OF_STRINGS })) {
    const record = value as Json;
    const time = timeIn(record.timestamp ?? record.startTime);
    firstLine ??= line;
    if (time !== undefined) firstTime = Math.min(firstTime ?? time, time);
    harness ??= harnesses.find((each) => each.recognises(record));
    let claims: Claim[] | undefined;
    try {
      claims = harness?.read(record, line, time);
    } catch (error) {
      throw error instanceof UnreadableRecord ? new BadInput(file, line, error.message) : error;
    }
    if (!claims?.length) continue;
    begun ??= begin(firstTime);
    await begun;
    yield* claims;
  }
  if (!harness) {
    const names = harnesses.map(({ name }) => name);
    throw new BadInput(
      file,
      firstLine ?? 1,
      `this is not a transcript of ${names.slice(0, -1).join(', ')} or ${names.at(-1)}`,
    );
  }
  const { claims, unanswered } = harness.finish();
  await (begun ?? begin(firstTime));
  yield* claims;
  if (unanswered !== undefined)
    throw new BadInput(
      file,
      unanswered,
      'what starts here never finishes, so the transcript is cut off or still being written',
    );
}
