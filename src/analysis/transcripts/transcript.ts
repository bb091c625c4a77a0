/** Streams the claims of a transcript, whichever harness wrote it. */
import { BadInput, jsonLines } from '../../sys/json-lines.js';
import { type Claim, type Harness, type Json, timeIn, UnreadableRecord } from './claim.js';
import { ClaudeCode } from './claude-code.js';
import { Codex } from './codex.js';
import { GeminiCli } from './gemini-cli.js';

/** The kernel accepts no longer command, and an exit code is at one end of an output. */
const KEPT_OF_STRINGS = 256 * 1024;

export interface TranscriptHooks {
  /** Called with the time of the earliest record so far, and awaited before the first claim. */
  begin(time: number | undefined): Promise<void>;
  warn(message: string): void;
}

export async function* readClaims(file: string, { begin, warn }: TranscriptHooks): AsyncGenerator<Claim> {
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
  const { name, triedVersion, version = triedVersion } = harness;
  if (version !== triedVersion)
    warn(`this transcript is from ${name} ${version.slice(0, 40)}, and only ${triedVersion} has been tried`);
  if (harness.otherTools.size > 0)
    warn(`commands given to these tools were not checked: ${[...harness.otherTools].join(', ')}`);
  if (unanswered !== undefined)
    throw new BadInput(
      file,
      unanswered,
      'what starts here never finishes, so the transcript is cut off or still being written',
    );
}
