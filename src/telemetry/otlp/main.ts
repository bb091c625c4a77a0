/** The exporter's process, which talks to the collector so that root never does. */
import { leaveRoot } from '../child.js';
import { post } from './post.js';
import type { Posting } from './protocol.js';

process.title = 'agentguard otlp';
leaveRoot();
process.on('message', async (posting: Posting) => process.send?.(await post(posting)));
