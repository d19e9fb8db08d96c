// Times the demo's plan beside the loop that it replaces: npm run bench [-- CASE [ROUNDS]]
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';

import { agents, differences, git, loadCase, planArguments, prepare } from '../examples/case.js';

const [name = 'sql', rounds = '3'] = process.argv.slice(2);
const spec = loadCase(name);
const scratch = mkdtempSync(join(tmpdir(), 'agents-bench-'));
const folder = join(scratch, name);

/** Changes one file, tests, and keeps or reverts. */
const LOOP = `for file; do
  ${spec.command.replace('{file}', '"$file"')}
  if npm test; then git commit --no-verify --message "$file" -- "$file"; else git checkout -- "$file"; fi
done`;

const contenders = {
  loop(base) {
    const files = [...spec.unchanged, ...spec.passing, ...spec.failing].sort();
    spawnSync('sh', ['-c', LOOP, 'sh', ...files], { cwd: folder, stdio: 'ignore' });
    return () => {
      const kept = git(folder, 'diff', '--name-only', base, 'HEAD').split('\n');
      return isDeepStrictEqual(kept.sort(), spec.passing.toSorted()) ? [] : ['it kept other files'];
    };
  },
  agents() {
    // In a home with earlier rounds, the plan would know which files break.
    const place = { folder, home: mkdtempSync(join(scratch, 'home-')) };
    const { status } = agents(place, planArguments(spec));
    return () => differences(spec, place, status);
  },
};

/** A wrong answer has no time. */
function seconds(contender, base) {
  git(folder, 'reset', '--quiet', '--hard', base);
  const startMs = performance.now();
  const check = contenders[contender](base);
  const elapsed = (performance.now() - startMs) / 1000;
  const wrong = check();
  if (wrong.length > 0) throw new Error(`${contender} is wrong: ${wrong.join('; ')}`);
  return elapsed;
}

try {
  prepare(spec, folder);
  const base = git(folder, 'rev-parse', 'HEAD');
  console.log(
    `${spec.package}, on ${availableParallelism()} cores with Node ${process.versions.node}`,
  );
  const ratios = [];
  for (let round = 1; round <= Number(rounds); round++) {
    const [loop, plan] = [seconds('loop', base), seconds('agents', base)];
    ratios.push(loop / plan);
    console.log(
      `round ${round}: loop ${loop.toFixed(1)} s, agents ${plan.toFixed(1)} s, ratio ${(loop / plan).toFixed(2)}`,
    );
  }
  const median = ratios.sort((a, b) => a - b)[Math.floor((ratios.length - 1) / 2)];
  console.log(
    `agents is ${median.toFixed(2)} times as fast as the loop (median of ${ratios.length})`,
  );
} finally {
  // The plan's workspaces may still be on their way out.
  rmSync(scratch, { recursive: true, force: true, maxRetries: 10 });
}
