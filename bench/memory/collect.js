// Runs the real tools on each faulty program, and rewrites errors.json: node bench/memory/collect.js
import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { MISTAKES } from './mistakes.js';

const TSC = fileURLToPath(import.meta.resolve('typescript/bin/tsc'));
const NODE_TEST = 'import assert from "node:assert/strict";\nimport test from "node:test";\n';

/** The file that a program is saved as, and the command that fails on it. */
const TOOLS = {
  tsc: [
    'main.mts',
    'node "$TSC" --strict --noEmit --module nodenext --lib es2022 --skipLibCheck main.mts',
  ],
  gcc: ['main.c', 'gcc -Werror main.c'],
  rustc: ['main.rs', 'rustc --edition 2021 --emit metadata -A warnings main.rs'],
  'rustc --test': ['main.rs', 'rustc --edition 2021 --test main.rs && ./main'],
  javac: ['Main.java', 'javac Main.java'],
  python: ['main.py', 'python3 main.py'],
  pytest: ['test_main.py', 'python3 -m pytest -q -p no:cacheprovider'],
  node: ['main.mjs', 'node main.mjs'],
  'node --test': [
    'main.mjs',
    'node --test main.mjs',
    (code) => `${NODE_TEST}test("works", () => ${code});`,
  ],
};

function outputOf(tool, code) {
  const [name, command, wrap = String] = TOOLS[tool];
  const cwd = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'agents-errors-')));
  try {
    fs.writeFileSync(join(cwd, name), `${wrap(code)}\n`);
    const env = { ...process.env, TSC, NO_COLOR: '1', RUST_BACKTRACE: '0', TMPDIR: cwd };
    const { status, stdout } = spawnSync('sh', ['-c', `(${command}) 2>&1`], {
      cwd,
      env,
      encoding: 'utf8',
    });
    if (status === 0 || status === 127) throw new Error(`${tool} exits ${status} on: ${code}`);
    // Each path from the root keeps only its last name.
    return stdout.replace(
      /(?<![\w.:)])\/(?:[\w@.+-]+\/)+|(?<=file:\/\/)\/(?:[\w@.+-]+\/)+/g,
      '/project/',
    );
  } finally {
    fs.rmSync(cwd, { recursive: true });
  }
}

const errors = Object.entries(MISTAKES).flatMap(([tool, mistakes]) =>
  Object.entries(mistakes).map(([label, programs]) => ({
    tool,
    label,
    outputs: programs.map((code) => outputOf(tool, code)),
  })),
);
fs.writeFileSync(new URL('errors.json', import.meta.url), `${JSON.stringify(errors, null, 2)}\n`);
