// A user whose days pass on the runtime's own clock.
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';

export const DAY = 86_400_000;

export class Calendar {
  day = 0;
  now = () => this.startMs + this.day * DAY;

  constructor(startMs = Date.UTC(2020, 0, 6)) {
    this.startMs = startMs;
  }
}

/** The options of a plan that runs a command on one file. */
export const editing = (file, run = 'echo edited >> {file}', more = {}) => ({
  settings: { scope: { include: [file] }, workers: [{ run }], ...more },
});

export function preferLevel({ home }, level) {
  appendFileSync(join(home, 'config.toml'), `\n[automation]\npreferred_level = "${level}"\n`);
}

/** Each domain's score, or another field. */
export async function trustOf(runtime, field = 'score', options = {}) {
  const views = await runtime.trust.show(options);
  return Object.fromEntries(views.map((view) => [view.domain, view[field]]));
}

/** Confirms a trigger until it is at 0.9, and runs nothing. */
export async function vouchFor(triggers, id) {
  for (let n = 0; n < 4; n++) await triggers.confirm(id, { run: false });
}
