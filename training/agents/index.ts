import type { Scenario } from '../scenario.js';
import { homeMadeAgents } from './home-made.js';
import { realAgents } from './real.js';

export const scenarios: Scenario[] = [...realAgents, ...homeMadeAgents];
