/** Reads the variable-length integer of git's index and reftables. */
export function readVarint(bytes: Buffer, start: number): { value: number; end: number } {
  let [value, end] = [-1, start];
  do value = (value + 1) * 128 + ((bytes[end] ?? 0) & 0x7f);
  while ((bytes[end++] ?? 0) & 0x80);
  return { value, end };
}
