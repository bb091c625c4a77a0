/** The harnesses whose hooks can put text before the model after a tool call. */
import { homedir } from 'node:os';
import { join } from 'node:path';

export interface Harness {
  title: string;
  /** The user's own settings, which no project can take away. */
  file(): string;
  events: string[];
  /** What the user has yet to do. */
  advice: string;
}

export const HARNESSES: Record<string, Harness> = {
  claude: {
    title: 'Claude Code',
    file: () => join(process.env.CLAUDE_CONFIG_DIR || join(homedir(), '.claude'), 'settings.json'),
    // A denial in the middle of a pipeline does not fail the call.
    events: ['PostToolUse', 'PostToolUseFailure'],
    advice: 'It holds from the next session.',
  },
  codex: {
    title: 'Codex',
    file: () => join(process.env.CODEX_HOME || join(homedir(), '.codex'), 'hooks.json'),
    events: ['PostToolUse'],
    advice: 'Codex skips a new hook until you trust it: type /hooks there.',
  },
  gemini: {
    title: 'Gemini CLI',
    file: () => join(process.env.GEMINI_CLI_HOME || homedir(), '.gemini', 'settings.json'),
    events: ['AfterTool'],
    advice: 'It holds from the next session.',
  },
};
