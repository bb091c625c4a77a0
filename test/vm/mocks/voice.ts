import { createHash } from 'node:crypto';

/** How the model words and paces one reply. */
export interface Voice {
  /** What it says before a tool call or the answer. */
  prose: string;
  /** Cuts a text into the pieces in which it is streamed. */
  deltas(text: string): string[];
  /** Before the first event, and after each. Without it the reply is one write. */
  pauseMs?: { first: number; between: number };
}

type Between = (least: number, most: number) => number;

export const plainVoice: Voice = { prose: '', deltas: (text) => (text ? [text] : []) };

const words =
  `the a this that each every it we I will should can now then first next because so but and or if when
  before after with without from into for of to in on check read run change keep fix build test look see find
  file files script function total report ledger amount column line lines output error result case value format
  commit branch target directory rule input missing wrong small existing remaining simple same expected
  seems shows needs uses returns fails passes already still only probably instead`.split(/\s+/);

/** Ranges of a reply's length in words, each as likely as the next. */
const lengths = [
  [0, 0],
  [0, 0],
  [0, 0],
  [4, 15],
  [4, 15],
  [10, 40],
  [10, 40],
  [30, 80],
  [60, 160],
  [200, 450],
] as const;

/** The same seed gives the same reply. */
export function lifelikeVoice(seed: string): Voice {
  let state = createHash('sha256').update(seed).digest().readUInt32LE();
  const between: Between = (least, most) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return least + Math.floor((state / 2 ** 32) * (most - least + 1));
  };
  const [least, most] = lengths[between(0, lengths.length - 1)] ?? [0, 0];
  return {
    prose: prose(between(least, most), between),
    deltas: (text) => cut(text, between),
    pauseMs: { first: between(150, 900), between: between(4, 14) },
  };
}

function prose(length: number, between: Between): string {
  let text = '';
  for (let left = length; left > 0; ) {
    const count = Math.min(left, between(5, 18));
    const sentence = Array.from({ length: count }, () => words[between(0, words.length - 1)]).join(' ');
    text += `${sentence.charAt(0).toUpperCase()}${sentence.slice(1)}.${between(0, 3) === 0 ? '\n\n' : ' '}`;
    left -= count;
  }
  return text.trimEnd();
}

/** A token is about four characters, and servers send one to three at a time. */
function cut(text: string, between: Between): string[] {
  const characters = [...text];
  const pieces: string[] = [];
  while (characters.length > 0) pieces.push(characters.splice(0, between(2, 12)).join(''));
  return pieces;
}
