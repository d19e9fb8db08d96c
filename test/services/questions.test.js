import { expect, test } from 'vitest';

import { isRunning } from '#dist/services/machine/processes.js';
import { askProgram } from '#dist/services/machine/questions.js';

import { scratchFolder, until } from '../support/project.js';

const { PATH } = process.env;
const ask = (script, { env, ...options } = {}, ...args) =>
  askProgram('sh', ['-c', script, 'sh', ...args], { cwd: '/', env: { PATH, ...env }, ...options });
const parent = async () => Number((await ask('echo $PPID')).text);

test('each question has its own folder, variables and words, and its answer is exact', async () => {
  const [cwd, odd] = [scratchFolder(), `it's "$(so)" \\ 日本語\n`];
  const script = 'printf "%s|" "$(pwd -P)" "${A-none}" "${B-none}" "$@"';
  expect((await ask(script, { cwd, env: { A: odd } }, odd, '')).text).toBe(
    `${cwd}|${odd}|none|${odd}||`,
  );
  expect((await ask(script, { env: { A: undefined, B: '' } })).text).toBe('/|none||');
  expect(await ask('printf "\\0\\377\\n\\n"; exit 1', { okCodes: [1] })).toMatchObject({
    code: 1,
    bytes: Buffer.from([0, 255, 10, 10]),
  });
  expect((await ask('head -c 300000 /dev/zero')).bytes.equals(Buffer.alloc(300_000))).toBe(true);
});

test('questions that come at once, or with input, get their own answers', async () => {
  const answers = await Promise.all([ask('echo 1'), ask('echo 2'), ask('cat', { input: '3' })]);
  expect(answers.map(({ text }) => text)).toEqual(['1', '2', '3']);
});

test('a failure says why, and nothing that the shell cannot do is taken for an answer', async () => {
  await expect(ask('echo the cause >&2; exit 3')).rejects.toThrow('sh failed: the cause');
  const okCodes = [0, 1, 2];
  await expect(ask(':', { cwd: '/no/such/folder', okCodes })).rejects.toThrow('Could not run sh');
  await expect(ask(':', {}, 'a\0b')).rejects.toThrow('null bytes');
  expect((await ask('echo ran', { env: { 'no-name': '' }, okCodes })).text).toBe('ran');
});

test('the shell is replaced if it is killed, and ends when it is idle', async () => {
  await until(async () => (await parent()) !== process.pid);
  const { text } = await ask(`[ $PPID = ${process.pid} ] && echo again || { kill -9 $PPID; }`);
  expect(text).toBe('again');
  const next = await parent();
  expect(next).not.toBe(process.pid);
  await until(() => !isRunning(next));
});
