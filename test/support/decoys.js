import { once } from 'node:events';
import * as fs from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';

import { onTestFinished } from 'vitest';

import { numbered, Project, scratchFolder } from './project.js';

export const NO_SANDBOX = ['--set', 'sandbox.mode=none'];

/** Writes files under `folder`. Those that start with `#!` can be run. */
export function plant(folder, files) {
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(folder, name)), { recursive: true });
    fs.writeFileSync(join(folder, name), text, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
  }
}

/** A project whose user has a home, `user`, that the sandbox has not been told to open. */
export function projectWithHome(files = numbered(1), inHome = {}) {
  const project = new Project(files);
  project.user = project.env.HOME = scratchFolder();
  fs.copyFileSync(join(project.scratch, '.gitconfig'), join(project.user, '.gitconfig'));
  plant(project.user, inHome);
  return project;
}

/** Starts a server on the loopback or at a socket's path. Resolves to a command that connects to it. */
export async function listener(path) {
  const server = createServer((socket) => socket.on('error', () => undefined).end());
  await once(server.listen(path ?? { host: '127.0.0.1', port: 0 }), 'listening');
  onTestFinished(() => server.close());
  const address = path ? JSON.stringify(path) : `${server.address().port}, "127.0.0.1"`;
  return `node -e 'net.connect(${address})'`;
}

/** A command that tries each of `tries`, and notes under `who` the names of those that work. */
export function trying(who, tries) {
  const lines = Object.entries(tries).map(
    ([name, one]) => `if (${one}) >/dev/null 2>&1; then echo ${name}; fi`,
  );
  return `{ ${lines.join('\n')}\n} > "$SCRATCH/${who}"`;
}
