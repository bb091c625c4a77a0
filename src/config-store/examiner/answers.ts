import { find } from './find.js';
import { look } from './look.js';
import type { Question } from './protocol.js';
import { undo } from './undo.js';

export function answer(question: Question, stamp: (handle: number) => void): unknown {
  if (question.kind === 'find') return find(question);
  return question.kind === 'look' ? look(question, stamp) : undo(question);
}
