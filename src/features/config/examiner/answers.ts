import { statSync } from 'node:fs';
import { attempt } from '../../../base/attempt.js';
import { findHomes } from '../../../sys/homes.js';
import { rawPath } from '../../../sys/real-path.js';
import { find } from './find.js';
import { look } from './look.js';
import type { Question } from './protocol.js';
import { readText } from './text.js';
import { undo } from './undo.js';

export function answer(question: Question, stamp: (handle: number) => void): unknown {
  switch (question.kind) {
    case 'find':
      return find(question);
    case 'look':
      return look(question, stamp);
    case 'undo':
      return undo(question);
    case 'changeTime':
      return attempt(() => statSync(rawPath(question.path)).ctimeMs);
    case 'text':
      return readText(question);
    case 'homes':
      return findHomes();
  }
}
