import { factOf } from '../../domain/events.js';
import { detailOf } from '../../domain/views/event-details.js';
import type { LogEntry } from '../../index.js';
import { indent, oneLine, printable, type Paint } from './paint.js';

export function logText(entry: LogEntry, paint: Paint): string {
  const { time, type, title, output } = entry;
  const words = [title, detailOf(factOf(entry))].flatMap((text) => (text ? [oneLine(text)] : []));
  const line = [paint('dim', time.slice(11, 19)), type, ...words].join('  ');
  // Each repeats most of the last one, so they are left to `--format json`.
  return output && type !== 'AGENT_CHECKPOINTED'
    ? `${line}\n${indent(printable(output).trimEnd(), paint('dim', '  | '))}`
    : line;
}
