/**
 * A test for text against a pattern with `*`. In a pattern with slashes, `*` stays within one part
 * and a last part of `**` is all that is below. It never backtracks, since lines are untrusted.
 */
export function wildcard(pattern: string): (text: string) => boolean {
  if (!pattern.includes('*')) return (text) => text === pattern;
  if (!pattern.includes('/')) return starred(pattern);
  const parts = pattern.split('/').map(starred);
  const isOpen = pattern.endsWith('/**');
  return (text) => {
    const own = text.split('/');
    const fits = isOpen ? own.length >= parts.length : own.length === parts.length;
    return fits && parts.every((matches, at) => matches(own[at] ?? ''));
  };
}

function starred(pattern: string): (text: string) => boolean {
  const [head = '', ...middle] = pattern.split('*');
  const tail = middle.pop();
  if (tail === undefined) return (text) => text === head;
  return (text) => {
    if (!text.startsWith(head)) return false;
    let at = head.length;
    for (const piece of middle) {
      const found = text.indexOf(piece, at);
      if (found < 0) return false;
      at = found + piece.length;
    }
    return text.length - tail.length >= at && text.endsWith(tail);
  };
}
