import { setTimeout as sleep } from 'node:timers/promises';
import type { ExecOptions, Guest } from '../harness/index.js';

const PATIENCE_MS = 240_000;
/** Each look at the screen takes the guest's one processor from the program. */
const LOOK_EVERY_MS = 2000;

/** A person's shell in tmux, which draws what a full-screen program would show them. */
export class Terminal {
  private constructor(
    private readonly guest: Guest,
    private readonly user: string | undefined,
  ) {}

  static async open(
    guest: Guest,
    options: ExecOptions,
    { columns = 120, rows = 50 } = {},
  ): Promise<Terminal> {
    const env = { ...options.env, LANG: 'C.UTF-8' };
    await guest.must(`tmux -f /dev/null new-session -d -x ${columns} -y ${rows} bash --norc`, {
      ...options,
      env,
    });
    return new Terminal(guest, options.user);
  }

  screen({ coloured = false } = {}): Promise<string> {
    return this.tmux('capture-pane', coloured ? '-pe' : '-p');
  }

  /** Gives the screen once it shows this. */
  shows(text: RegExp): Promise<string> {
    return this.until((screen) => text.test(screen), `show ${text}`);
  }

  /** Presses each question's keys whenever it is on the screen, until the screen shows `end`. */
  async answer(questions: [RegExp, ...string[]][], end: RegExp): Promise<void> {
    const any = new RegExp([end, ...questions.map(([text]) => text)].map(({ source }) => source).join('|'));
    for (let asked = 0; asked <= 3 * questions.length; asked++) {
      const screen = await this.shows(any);
      if (end.test(screen)) return;
      const [, ...keys] = questions.findLast(([text]) => text.test(screen)) ?? [];
      await this.press(...keys);
      await this.until((now) => now !== screen, 'change');
    }
    throw new Error(`The questions do not end:\n${await this.screen()}`);
  }

  /** Keys by tmux's names, as in `Down` and `C-c`. An interface may drop a key that comes as it is drawn. */
  async press(...keys: string[]): Promise<void> {
    for (const key of keys) {
      await sleep(LOOK_EVERY_MS);
      await this.tmux('send-keys', key);
    }
  }

  /** An Enter that comes in the same read as the text is taken for part of a paste, so it waits for the echo. */
  async enter(line: string): Promise<void> {
    await this.tmux('send-keys', '-l', line);
    await this.shows(new RegExp(line.replace(/\W/g, '\\$&')));
    await this.press('Enter');
  }

  async close(): Promise<void> {
    await this.tmux('kill-server');
  }

  private async until(isDone: (screen: string) => boolean, what: string): Promise<string> {
    for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(LOOK_EVERY_MS)) {
      const screen = await this.screen();
      if (isDone(screen)) return screen;
      if (Date.now() > deadline) throw new Error(`The screen does not ${what}:\n${screen.trimEnd()}`);
    }
  }

  private tmux(...words: string[]): Promise<string> {
    return this.guest.must(['tmux', '-u', ...words], { user: this.user });
  }
}
