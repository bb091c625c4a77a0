// Loaded before the real command line: sends it to the benchmark's socket, and tells what it cost on descriptor 3.
import { writeSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import net from 'node:net';

const { connect } = net;
net.connect = () => connect(process.env.BENCH_SOCKET);
syncBuiltinESMExports();

process.on('exit', () => {
  const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage();
  writeSync(3, JSON.stringify({ cpuSeconds: (userCPUTime + systemCPUTime) / 1e6, peakBytes: maxRSS * 1024 }));
});
