/** The harnesses whose hooks can put text before the model after a tool call. */
import { homedir } from 'node:os';
import { join } from 'node:path';
import { claudeObstacles, codexObstacles, geminiObstacles, type ObstacleFinder } from './obstacles.js';

export interface Harness {
  title: string;
  /** Returns the path of the user's own settings, which no project can take away. */
  file(): string;
  events: string[];
  /** Printed after the hook is added: when it takes effect, or what the user must still do. */
  advice: string;
  obstacles: ObstacleFinder;
}

export const HARNESSES: Record<string, Harness> = {
  claude: {
    title: 'Claude Code',
    file: () => join(process.env.CLAUDE_CONFIG_DIR || join(homedir(), '.claude'), 'settings.json'),
    // Both events are needed, since a denial in the middle of a pipeline does not fail the call.
    events: ['PostToolUse', 'PostToolUseFailure'],
    advice: 'It holds from the next session.',
    obstacles: claudeObstacles,
  },
  codex: {
    title: 'Codex',
    file: () => join(process.env.CODEX_HOME || join(homedir(), '.codex'), 'hooks.json'),
    // Codex runs no hook after a call that ends in an error, and that call may be the turn's last.
    events: ['PostToolUse', 'Stop'],
    advice: 'Codex skips a new hook until you trust it: type /hooks there.',
    obstacles: codexObstacles,
  },
  gemini: {
    title: 'Gemini CLI',
    file: () => join(process.env.GEMINI_CLI_HOME || homedir(), '.gemini', 'settings.json'),
    events: ['AfterTool'],
    advice: 'It holds from the next session, in the folders that Gemini CLI trusts.',
    obstacles: geminiObstacles,
  },
};
