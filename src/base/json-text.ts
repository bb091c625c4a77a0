/** JSON leaves these controls raw, and a terminal would act on them. */
const RAW_CONTROLS = /[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g;

/** One line of JSON that is safe to show. */
export function toJson(value: object): string {
  const spellOut = (control: string): string => `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value).replace(RAW_CONTROLS, spellOut);
}
