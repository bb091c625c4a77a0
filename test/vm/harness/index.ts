export { hosts, ports, resolvers, rotatingAddresses } from '../mocks/network.js';
export { type AgentName, type AgentTask, prepareAgentTask } from './agents.js';
export { bootGuest } from './boot.js';
export type { ExecOptions, Guest } from './guest.js';
export type { Command, GuestProcess, Result } from './guest-process.js';
export { everyAgent } from './software.js';
export { type GuestNeeds, useGuest } from './use-guest.js';
