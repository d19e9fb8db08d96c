// Runs the real `agents` once for each message, so that Node loads and warms its modules only once.
// A command has ended when Node would exit, so one that leaves a timer or a child still hangs.
// A message without a command asks for the coverage so far to be written.
import { on, once } from 'node:events';
import { pathToFileURL } from 'node:url';

import { dumpCoverage } from './coverage-dump.js';

let runs = 0;

async function run({ main, args, cwd, env, marker }) {
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, env);
  process.chdir(cwd);
  process.argv = [process.execPath, main, ...args];

  process.channel.unref();
  // The query makes Node evaluate the entry point anew, and no other module.
  await import(`${pathToFileURL(main)}?run=${runs++}`);
  await once(process, 'beforeExit');
  process.channel.ref();

  process.chdir('/');
  for (const stream of [process.stdout, process.stderr]) {
    stream.removeAllListeners('error').write(`${marker}${process.exitCode ?? 0}\n`);
  }
  process.exitCode = undefined;
}

// An exit would write coverage once more, perhaps while the report is being made.
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));

for await (const [message] of on(process, 'message')) {
  if (!message.main || message.savesFirst) await dumpCoverage();
  if (message.main) await run(message);
  else process.send('saved');
}
