import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { AGENTS, optionsFor, startRepository } from '../../examples/case.js';

/** Starts `agents serve` on a new repository of text files. `actions` are commands, by name. */
export async function serveScratch(bench, { files, actions, args = [], nodeFlags = [] }) {
  const folder = bench.repository('served', (path) => {
    mkdirSync(join(path, '.cleveragents/actions'), { recursive: true });
    for (let at = 0; at < files; at++) writeFileSync(join(path, `f${at}.txt`), `${at}\n`);
    for (const [name, run] of Object.entries(actions)) {
      const action = `[scope]\ninclude = ["*.txt"]\n[[workers]]\nrun = ${JSON.stringify(run)}\n`;
      writeFileSync(join(path, `.cleveragents/actions/${name}.toml`), action);
    }
    startRepository(path, 'Start');
  });
  const home = bench.newHome();
  const { cwd, env } = optionsFor({ folder, home });
  const words = [...nodeFlags, AGENTS, 'serve', '--format', 'json', '--port', '0', ...args];
  const child = spawn(process.execPath, words, {
    cwd,
    env: { ...env, NATS_URL: undefined, CLEVERAGENTS_TOKEN: undefined },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const { url } = JSON.parse(await once(child.stdout, 'data'));
  const token = readFileSync(join(home, 'token'), 'utf8').trim();
  return { url, token, child, stop: () => child.kill() && once(child, 'exit') };
}
