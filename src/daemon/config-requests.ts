import type { ConfigRequests } from '../control/config-requests.js';
import type { Handlers } from './exchange.js';

export const CONFIG_REQUESTS: Handlers<keyof ConfigRequests> = {};
