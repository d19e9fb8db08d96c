import { sourceText } from '../../domain/memory/source.js';
import type { MemoryEntry } from '../../index.js';
import { indent, oneLine, printable, type Paint } from './paint.js';

export function entriesText(entries: readonly MemoryEntry[], paint: Paint): string {
  return entries.map((entry) => entryText(entry, paint)).join('\n\n');
}

function entryText(entry: MemoryEntry, paint: Paint): string {
  const { id, kind, source, updated_at } = entry;
  const origin = oneLine(`${updated_at.slice(0, 10)}, from ${sourceText(source)}`);
  const body = indent(printable(linesOf(entry).join('\n')));
  return `${paint('bold', id)}  ${kind}  ${paint('dim', origin)}\n${body}`;
}

function linesOf({ kind, cue, text, paths, links, standing }: MemoryEntry): string[] {
  const listed = (label: string, items: string[]): string[] =>
    items.length > 0 ? [`${label}: ${items.join(', ')}`] : [];
  switch (kind) {
    case 'episodic':
      return [cue, 'Fixed by:', indent(text)];
    case 'semantic':
      return [text, ...listed('Only for', paths), ...listed('Links to', links)];
    case 'procedural': {
      const note = Number(standing) > 0 ? '' : ', so it is not offered';
      return [`For: ${cue}`, indent(text), `Standing: ${standing}${note}`];
    }
  }
}
