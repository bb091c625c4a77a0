/** The exporter's process, which talks to the collector so that root never does. */
import { leaveRoot } from '../../../sys/become-user.js';
import { serveDaemon } from '../../../sys/helper/serve.js';
import { Poster } from './post.js';

process.title = 'agentguard otlp';
serveDaemon(() => {
  leaveRoot();
  return { post: new Poster().post };
});
