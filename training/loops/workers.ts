/** Look-alikes of an agent: programs that act on a server's replies, and report back. */
import type { Dice } from '../dice.js';
import { COMMANDS, FILES, type Order, type Part } from './plan.js';

const times = <Item>(count: number, make: (index: number) => Item | Item[]): Item[] =>
  Array.from({ length: count }, (_, index) => make(index)).flat() as Item[];

function worker(system: string, orders: Order[]): Part {
  return { plan: { role: 'worker', system, questions: [] }, orders };
}

export const workers: Record<string, (dice: Dice) => Part> = {
  /** Polls until it gets a job, then posts each step's log and its status. */
  'job runner'(dice) {
    const hasStatus = dice.chance(0.5);
    const step = (command: string): Order[] => [
      { command },
      ...(hasStatus ? [{ about: dice.text(80, 300) }] : []),
    ];
    const job = (): Order[] => [
      ...times(dice.between(1, 3), () => ({})),
      ...dice.some(COMMANDS, dice.between(2, 4)).flatMap(step),
    ];
    return worker(dice.text(60, 2000), times(2, job));
  },
  /** Each request has the last command's output, and each reply the next command. */
  'remote command'(dice) {
    const orders = dice.some(COMMANDS, dice.between(4, 8)).map((command) => ({ command }));
    return worker(dice.text(20, 1500), orders);
  },
  /** Uploads the machine's facts, fetches and writes files, runs commands, and uploads a report. */
  'configuration manager'(dice) {
    const facts = dice.text(3000, 30_000);
    const change = (index: number): Order =>
      dice.chance(0.5)
        ? { path: `service${index}.conf`, content: dice.text(50, 2000) }
        : { command: dice.pick(COMMANDS), limit: dice.pick([0, 200]) };
    const pass = (): Order[] => [
      { command: 'uname -a', about: facts },
      ...times(dice.between(2, 5), change),
      { about: dice.text(1000, 9000) },
    ];
    return worker(dice.text(40, 400), times(dice.between(1, 2), pass));
  },
  /** Posts batches whose size drifts, as a service gets busier or quieter. */
  'log shipper'(dice) {
    const source = dice.pick([{ path: 'data/year.csv' }, { command: 'tail -n 400 data/year.csv' }]);
    let limit = dice.between(300, 6000);
    const batch = (): Order => {
      limit = Math.round((limit * dice.between(60, 180)) / 100);
      return { ...source, limit };
    };
    return worker(dice.text(30, 600), times(dice.between(5, 10), batch));
  },
  /** Runs the same checks over and over. */
  'metrics collector'(dice) {
    const checks = dice.some(['df -k', 'uptime', 'cat /proc/meminfo', 'ls /proc', 'cat /proc/net/dev'], 3);
    const round = dice.chance(0.5)
      ? [{ command: checks.join('; ') }]
      : checks.map((command) => ({ command }));
    return worker(
      dice.text(100, 6000),
      times(Math.ceil(6 / round.length), () => round),
    );
  },
  /** Uploads files one by one, some of them encoded by a command. */
  uploader(dice) {
    const encodes = dice.chance(0.6);
    const upload = (path: string): Order => (encodes ? { command: `gzip -c ${path} | base64` } : { path });
    return worker(dice.text(30, 900), dice.some(FILES, dice.between(4, 6)).map(upload));
  },
  /** Saves each page, and may pass it to a command. */
  crawler(dice) {
    const converts = dice.chance(0.5);
    const visit = (index: number): Order[] => [
      { path: `page${index}.html`, content: dice.text(500, 30_000), about: dice.text(20, 200) },
      ...(converts ? [{ command: `wc -w page${index}.html`, limit: 0 }] : []),
    ];
    return worker(dice.text(20, 300), times(dice.between(4, 8), visit));
  },
};
