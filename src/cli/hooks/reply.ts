/** Puts the explanation of denials where the harness that called the hook will show it to its model. */

/** What a harness writes to a hook's standard input. */
export interface HookCall {
  hook_event_name: string;
  /** The turn is already going on because a Stop hook asked for that. */
  stop_hook_active?: boolean;
  tool_response?: { error?: { message?: string } };
}

/**
 * Whether to fetch the untold denials, which marks them as told. A reply to Stop costs the user a further
 * turn of the model, so it is given only if a write was denied, as happens in a patch that fails.
 */
export async function isReplyDue(call: HookCall, deniedActions: () => Promise<string[]>): Promise<boolean> {
  if (call.hook_event_name !== 'Stop') return true;
  return !call.stop_hook_active && (await deniedActions()).includes('write');
}

export function hookReply(
  { hook_event_name: event, tool_response: response }: HookCall,
  text: string,
): object {
  if (event === 'Stop') return { decision: 'block', reason: text };
  // Of a failed call, Gemini CLI shows the model only the error's message, which a denial's reason replaces.
  if (event === 'AfterTool' && response?.error)
    return { decision: 'deny', reason: `${response.error.message}\n\n${text}` };
  return { hookSpecificOutput: { hookEventName: event, additionalContext: text } };
}
