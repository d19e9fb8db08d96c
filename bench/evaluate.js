// Measures a model on real packages: npm run evaluate -- --model anthropic/NAME
import { evaluate } from './evaluation/program.js';
import { TASKS } from './evaluation/tasks.js';

// A plan that outlived this process would go on spending.
const interruption = new AbortController();
for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => interruption.abort());

process.exitCode = await evaluate(process.argv.slice(2), {
  tasks: TASKS,
  cwd: process.env.INIT_CWD ?? process.cwd(),
  env: process.env,
  signal: interruption.signal,
  print: (text) => process.stdout.write(text),
  progress: (text) => process.stderr.write(text),
});
