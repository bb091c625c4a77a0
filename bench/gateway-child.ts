/** The gateway's process without a kernel: every caller counts as neighbourhood 2, and it keeps its user. */
import { serveParent } from '../src/broker/gateway/service.js';

serveParent({ identify: () => ({ lineage: [2], pid: 0 }), listening() {} });
