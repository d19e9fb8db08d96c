import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { describe, expect, inject, test } from 'vitest';

import { Project } from '../support/project.js';

const FIXTURE = fileURLToPath(new URL('../fixtures/c-port', import.meta.url));

/** The C library with its action, and beside it the translations that the worker copies. */
function library() {
  const project = new Project(null);
  // rustup looks for its toolchains under HOME, which is a scratch folder here.
  project.env.RUSTUP_HOME = process.env.RUSTUP_HOME ?? join(homedir(), '.rustup');
  project.env.RUSTUP_TOOLCHAIN = process.env.RUSTUP_TOOLCHAIN;
  cpSync(join(FIXTURE, 'library'), project.root, { recursive: true });
  cpSync(join(FIXTURE, 'translations'), join(project.scratch, 'translations'), { recursive: true });
  project.base = project.commit();
  return project;
}

const port = (project) => project.json('run', 'Port to Rust', '--action', 'c-to-rust');
const shell = (project, command) => project.spawn('sh', ['-c', command]).done;
const sources = (project) => project.git('ls-files', 'src').replaceAll('src/', '').split('\n');

describe.skipIf(inject('missing').includes('compilers'))('a port of a C library to Rust', () => {
  test('lands every task, with the crate from `before` and the mod lines from `fixup`', async () => {
    const project = library();
    expect(await port(project)).toMatchObject({ code: 0, outcome: 'applied', failures: [] });

    expect(sources(project).join(' ')).toBe(
      'calc.h checksum.rs lib.rs number.rs product.rs sum.rs',
    );
    expect(project.changed()).toEqual(expect.arrayContaining(['Cargo.lock', 'Cargo.toml']));
    expect(project.read('src/lib.rs')).toBe(
      'pub mod checksum;\npub mod number;\npub mod product;\npub mod sum;\n',
    );
    expect(await shell(project, 'sh tests/run.sh')).toMatchObject({ stdout: '4 checks pass\n' });

    // Each worker ran once, and knew its task.
    expect(project.ran).toEqual([
      'checksum|hashing|Keep the sums in u32.',
      'number|lexer|',
      'product|parser|',
      'sum|parser|',
    ]);
    const judged = project.notes('judged').map((line) => line.split(' ').sort().join(' '));
    expect(judged.sort()).toEqual([
      'src/checksum.rs',
      'src/number.rs',
      'src/product.rs src/sum.rs',
    ]);

    // The pair had to be judged together: neither half compiles without the other.
    for (const half of ['sum', 'product']) {
      rmSync(project.path(`src/${half}.rs`));
      const build = 'sh .cleveragents/glue/list-modules.sh && cargo build --offline';
      const { stderr } = await shell(project, build);
      expect(stderr).toContain(`unresolved import \`crate::${half}\``);
      project.git('checkout', '.');
    }
  });

  test.each([
    ['does not compile', 'value *= factor;', 'compiles', 'E0277'],
    ['gives a wrong answer', 'value += factor(at);', 'tests', '== 14'],
  ])('a translation that %s fells only its own group', async (_, wrong, judge, evidence) => {
    const project = library();
    const path = join(project.scratch, 'translations/product.rs');
    const right = readFileSync(path, 'utf8');
    writeFileSync(path, right.replace('value *= factor(at);', wrong));

    const plan = await port(project);
    expect(plan).toMatchObject({ code: 3, outcome: 'partial' });
    expect(plan.failures.map(({ title }) => title).sort()).toEqual(['product', 'sum']);
    expect(plan.failures.find(({ title }) => title === 'product')).toMatchObject({
      error: expect.stringContaining(`\`${judge}\` failed`),
      output: expect.stringContaining(evidence),
    });
    // What was applied is half C and half Rust, and works.
    expect(sources(project).join(' ')).toBe('calc.h checksum.rs lib.rs number.rs product.c sum.c');
    expect(project.read('src/lib.rs')).toBe('pub mod checksum;\npub mod number;\n');
    expect(await shell(project, 'sh tests/run.sh')).toMatchObject({ stdout: '4 checks pass\n' });

    writeFileSync(path, right);
    expect(await project.json('plan', 'retry', plan.id)).toMatchObject({ code: 0 });
    expect(sources(project).filter((name) => name.endsWith('.c'))).toEqual([]);
  });
});
