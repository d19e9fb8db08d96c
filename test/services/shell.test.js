import { existsSync } from 'node:fs';

import fc from 'fast-check';
import { expect, test } from 'vitest';

import { BoundedOutput, KEPT_BYTES_AT_EACH_END } from '#dist/services/shell/bounded-output.js';
import { pathsBefore } from '#dist/domain/paths.js';
import { localShell } from '#dist/services/shell/local-shell.js';
import { noEnclosure } from '#dist/services/shell/no-enclosure.js';
import { firstProgram } from '#dist/services/shell/syntax.js';

import { scratchFolder } from '../support/project.js';

async function run(command, files, path = scratchFolder()) {
  const place = { path, env: { PATH: process.env.PATH }, launcher: [], enclosure: noEnclosure };
  return (
    await localShell.run(command, {
      place,
      paths: pathsBefore({ files, products: [] }),
      signal: new AbortController().signal,
    })
  ).output;
}

const name = fc
  .array(
    fc.constantFrom(
      'a',
      ' ',
      "'",
      '"',
      '\\',
      '$',
      '`',
      '*',
      ';',
      '\nb',
      'é',
      '{file}',
      '$(touch pwned)',
      '$&',
    ),
    { minLength: 1 },
  )
  .map((parts) => parts.join(''));

test.each([
  "printf '<%s>' {files}",
  `printf '<%s>' "{files}"`,
  "printf '<%s>' '{files}'",
  "printf '<%s>' {file}",
  `printf %s '<{file}>'`,
  `printf %s "$(printf '<%s>' {files})"`,
  `for f in {files}; do printf '<%s>' "$f"; done`,
  `sh -c "printf '<%s>' {files}"`,
  `env -i /bin/sh -ec 'printf "<%s>" "{files}"'`,
  `sh -c "sh -c 'printf \\"<%s>\\" {file}'"`,
  `sh -c 'printf "<%s>" "$@"' sh {files}`,
  `eval "printf '<%s>' '{file}'"`,
  'printf %s "$(cat <<END\n<{file}>\nEND\n)"',
])('any name arrives whole, and is never run, in: %s', async (command) => {
  const folder = scratchFolder();
  const property = fc.asyncProperty(
    fc.array(name, { minLength: 1, maxLength: 3 }),
    async (files) => {
      expect(await run(command, files, folder)).toBe(files.map((file) => `<${file}>`).join(''));
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 12 });
  expect(existsSync(`${folder}/pwned`)).toBe(false);
});

test("a leading dash is defused, and the shell's own ${file} is left alone", async () => {
  expect(await run('file=mine; echo {file} ${file} \\{file}', ['-n'])).toBe('./-n mine {file}\n');
});

test('a long list is split over several runs, and an empty one needs none', async () => {
  const files = Array.from({ length: 2500 }, (_, n) => `f${n}`);
  expect(await run('set -- {files}; echo $#', files)).toBe('1000\n1000\n500\n');
  expect(await run('echo {files}', [])).toBe('');
});

test.each([
  ['tool {file}', 'tool'],
  ['A=1 "my tool" x | other && more', 'my tool'],
  ['tool || fallback', undefined],
  ['PATH=bin tool', undefined],
  ['$TOOL x', undefined],
  ['./{file}', undefined],
  ['(cd x; tool)', undefined],
])('%s surely starts with %s', (script, program) => {
  expect(firstProgram(script)).toBe(program);
});

test('output is whole up to the bound, and its two ends beyond it, however it arrives', () => {
  const sizes = fc.array(fc.integer({ min: 0, max: 150_000 }), { maxLength: 8 });
  const property = fc.property(sizes, (list) => {
    const chunks = list.map((size, index) => String(index).repeat(size));
    const output = new BoundedOutput();
    for (const chunk of chunks) output.add(Buffer.from(chunk));
    const [whole, kept] = [chunks.join(''), KEPT_BYTES_AT_EACH_END];
    const cut = `${whole.slice(0, kept)}\n[${whole.length - 2 * kept} bytes left out]\n${whole.slice(-kept)}`;
    return output.toString() === (whole.length > 2 * kept ? cut : whole);
  });
  expect(fc.check(property, { seed: 1 }).counterexample).toBe(null);
});
