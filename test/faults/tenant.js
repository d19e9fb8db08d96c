// Lives in a mount namespace with small disks, and runs there what the test sends: a script, or an
// operation on plans. Each operation gets a runtime of its own, as a command does.
import { execFileSync } from 'node:child_process';

import { reasonOf } from '#dist/domain/problem.js';
import { createRuntime } from '#dist/index.js';

async function perform({ script, operation, args, cwd }) {
  if (script) return execFileSync('sh', ['-ec', script], { cwd, encoding: 'utf8' }).trimEnd();
  const runtime = createRuntime({ cwd });
  return runtime.plans[operation](...args).finally(() => runtime.close());
}

process.on('message', (request) =>
  perform(request).then(
    (value) => process.send({ value }),
    (error) => process.send({ error: reasonOf(error) }),
  ),
);
process.send({ value: process.pid });
