import { once } from 'node:events';

import type { Reason } from '../domain/problem.js';
import { oneLine, paintFor, printable, type Paint } from './text/paint.js';

/** The formats besides text and JSON, each with the one command that has it. */
export const SPECIAL_FORMATS = { markdown: 'plan show', mermaid: 'plan tree', svg: 'plan tree' };
export type Format = 'text' | 'json' | keyof typeof SPECIAL_FORMATS;

/** Standard output, which holds results and nothing else. */
export class Output {
  readonly paint: Paint = paintFor(process.stdout);

  constructor(readonly format: Format) {}

  get isJson(): boolean {
    return this.format === 'json';
  }

  result<T>(value: T, toText: (value: T, paint: Paint) => string): void {
    const text = this.isJson ? JSON.stringify(value, null, 2) : toText(value, this.paint);
    process.stdout.write(`${text}\n`);
  }

  /** A list that may be too long to hold in memory. */
  async list<T>(items: AsyncIterable<T>, toText: (item: T, paint: Paint) => string): Promise<void> {
    // Nothing is written before the first item, since asking for that may fail.
    let separator = '[';
    for await (const item of items) {
      await this.write(
        this.isJson ? `${separator}\n${JSON.stringify(item)}` : `${toText(item, this.paint)}\n`,
      );
      separator = ',';
    }
    if (this.isJson) await this.write(separator === '[' ? '[]\n' : '\n]\n');
  }

  async write(data: string | Buffer): Promise<void> {
    if (!process.stdout.write(data)) await once(process.stdout, 'drain');
  }
}

export function printProblem({ code, message, hint }: Reason, isJson: boolean): void {
  const label = paintFor(process.stderr)('red', 'error:');
  process.stderr.write(`${label} ${printable([message, hint].join('\n').trimEnd())}\n`);
  if (isJson)
    process.stdout.write(`${JSON.stringify({ error: { code, message, hint } }, null, 2)}\n`);
}

export function printNotice(message: string): void {
  process.stderr.write(`${oneLine(message)}\n`);
}
