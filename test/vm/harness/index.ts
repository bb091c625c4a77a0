export { hosts, ports, resolvers, rotatingAddresses } from '../mocks/network.js';
export { type AgentName, type AgentTask, prepareAgentTask } from './agents.js';
export { bootGuest } from './boot.js';
export type { ExecOptions, Guest } from './guest.js';
export type { Command, GuestProcess, Result } from './guest-process.js';
export { useGuest } from './use-guest.js';
