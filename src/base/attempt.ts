/** Returns undefined if `look` throws. For reading something that may be gone or inaccessible. */
export function attempt<Value>(look: () => Value): Value | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}
