/** The gateway's process without a kernel: every caller counts as neighbourhood 2, and it keeps its user. */
import { serveGateway } from '../src/features/broker/gateway/service.js';

serveGateway({ identify: () => ({ lineage: [2], pid: 0 }), listening() {} });
