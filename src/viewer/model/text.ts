/** Controls that a page would drop, and those that turn text around so that it reads as another. */
const UNSEEN = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;

/** As `cat -v` writes them, since many fonts lack Unicode's pictures of controls. */
function signOf(control: string): string {
  const code = control.charCodeAt(0);
  return code < 0x20 ? `^${String.fromCharCode(code + 0x40)}` : '\ufffd';
}

/** The same JSON, with a sign for each such character in its texts. It is changed in place. */
export function withVisibleControls(value: unknown): unknown {
  if (typeof value === 'string') return value.replace(UNSEEN, signOf);
  if (typeof value !== 'object' || value === null) return value;
  const fields = value as Record<string, unknown>;
  // A reel has hundreds of thousands of short lists of numbers.
  if (typeof fields[0] === 'number') return value;
  for (const key of Object.keys(fields)) fields[key] = withVisibleControls(fields[key]);
  return value;
}

export function timeText(time: string | number): string {
  return new Date(time).toLocaleTimeString([], { hour12: false });
}

export function dateText(time: string): string {
  return new Date(time).toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' });
}

/** `CHANGE_REJECTED` as "change rejected". */
export function typeText(type: string): string {
  return type.toLowerCase().replaceAll('_', ' ');
}
