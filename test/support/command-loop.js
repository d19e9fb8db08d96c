// Runs the real `agents` once for each message, so that Node loads and warms its modules only once.
// A command has ended when Node would exit, so one that leaves a timer or a child still hangs.
import { on, once } from 'node:events';
import { pathToFileURL } from 'node:url';

let runs = 0;

for await (const [{ main, args, cwd, env, marker }] of on(process, 'message')) {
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
