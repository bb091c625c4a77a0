import type { Scenario } from '../scenario.js';

export const scenarios: Scenario[] = [];
