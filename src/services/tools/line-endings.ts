import { pushTo } from '../../domain/collections.js';

const LINE = /([^\n]*?)(\r?\n|$)/g;

/** The ending that most lines of a text have. */
export function usualEnding(text: string): string {
  const count = (ending: string): number => text.split(ending).length - 1;
  return 2 * count('\r\n') > count('\n') ? '\r\n' : '\n';
}

/** Models see and write LF alone. A line that `old` has too ends as it did there, and any other as `usual`. */
export function withEndingsOf(old: string, text: string, usual: string): string {
  if (usual === '\n' && !old.includes('\r\n')) return text;
  const endings = new Map<string, string[]>();
  for (const [, line = '', ending] of [...old.matchAll(LINE)].reverse()) {
    if (ending) pushTo(endings, line, ending);
  }
  return text.replace(LINE, (found, line: string, ending: string) =>
    ending === '\n' ? line + (endings.get(line)?.pop() ?? usual) : found,
  );
}
