import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';

import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';

import { Repository } from '#dist/services/git/repository.js';
import { thisMachine } from '#dist/services/machine/machine.js';
import { isRunning } from '#dist/services/machine/processes.js';
import { localShell } from '#dist/services/shell/local-shell.js';
import { noEnclosure } from '#dist/services/shell/no-enclosure.js';
import { localWorkspaces } from '#dist/services/workspace/workspaces.js';

import { numbered, Project, until } from '../support/project.js';

const { signal } = new AbortController();
const REF = 'refs/cleveragents/plan/change';
/** Every file with its run bit and its content or target, and every folder. */
const LISTING = `find . -name .git -prune -o -type d -print -o -type l -printf '%p -> %l\\n' \\
  -o -type f -perm -100 -printf '%p runs\\n' , -type f -exec cksum {} + | LC_ALL=C sort`;

/** Runs a script as a plan's commands are run, and returns what it prints. */
export function sh({ path, env, launcher }, script) {
  const [program, ...args] = [...launcher, 'sh', '-ec', script];
  return execFileSync(program, args, { cwd: path, env, encoding: 'utf8', stdio: 'pipe' }).trimEnd();
}

export async function openPool(project, settings) {
  const root = join(project.home, 'workspaces');
  const workspaces = localWorkspaces(root, localShell, thisMachine);
  const pool = workspaces.open(await Repository.open(project.root, project.env), {
    planId: 'plan',
    fence: 1,
    setupEnclosure: noEnclosure,
    settings: { dependencies: [], caches: ['target', '.cache'], ...settings },
  });
  onTestFinished(async () => {
    await pool.close();
    execFileSync('chmod', ['-R', 'u+rwx', root]);
  });
  const take = (commit = project.head, options) => pool.take(commit, { signal, ...options });
  return { root, workspaces, pool, take };
}

/** What every kind of workspace has to do. `kind` holds the settings that choose it. */
export function workspaceContract(kind) {
  const open = (project, settings) => openPool(project, { ...kind, ...settings });
  const inCheckout = (project, script) =>
    sh({ path: project.root, env: project.env, launcher: [] }, script);

  /** Runs `script` in a workspace and in the user's checkout, and holds the one to the other. */
  async function agreesWithGit(project, workspace, script) {
    const base = project.head;
    sh(workspace, script);
    const capture = await workspace.capture(REF, signal);
    inCheckout(project, script);
    project.commit();
    project.git('clean', '-ffdxq');
    const diff = ['diff', '-z', '--no-renames', '--name-only', base, 'HEAD'];
    const paths = (...more) =>
      project
        .git(...diff, ...more)
        .split('\0')
        .slice(0, -1);
    expect(capture?.written ?? []).toEqual(paths());
    expect([...(capture?.deleted ?? [])]).toEqual(paths('--diff-filter=D'));
    const [found, wanted] = [capture?.commit ?? base, 'HEAD'].map((commit) =>
      project.git('ls-tree', '-r', '-t', commit),
    );
    expect(found).toBe(wanted);
    return capture;
  }

  function holdsHead(project, workspace) {
    expect(sh(workspace, LISTING)).toBe(inCheckout(project, LISTING));
    expect(sh(workspace, 'git rev-parse HEAD; git --no-optional-locks status --porcelain')).toBe(
      project.head,
    );
  }

  describe('a change', () => {
    const FILES = {
      '.gitignore': '*.log\n/build\n',
      ...{ 'a.txt': 'a\n', 'd.txt': 'beside d\n', 'd/one.txt': 'one\n', 'd/two.txt': 'two\n' },
      ...{ 'd/e/deep.txt': 'deep\n', 'other/one.txt': 'another\n', 'other/e/deep.txt': 'x\n' },
    };
    const ODD = `'with space' "it's" 'say "hi"' -rf '*' '[ab]' 'back\\slash' 'line\nbreak' 日本語 ':(top)x'`;

    test.each(
      Object.entries({
        'an edit of the same size': 'echo b > a.txt',
        'new files and folders': 'mkdir -p n/m empty; echo 1 > n/m/x; echo 2 > d/e/y',
        'files that are only touched': 'touch a.txt d/one.txt; cp d.txt x; mv x d.txt; mkfifo pipe',
        'ignored paths': 'mkdir build n; touch build/x x.log d/y.log n/z.log n/kept',
        'new ignore rules':
          'echo "!y.log\n*.txt" > d/.gitignore; touch d/y.log d/n.txt; echo > d/one.txt',
        'the run bit': 'chmod +x a.txt; chmod 600 d.txt',
        symlinks: 'ln -sf d.txt a.txt; ln -s /nowhere d/link',
        deletions: 'rm -r a.txt d/e other',
        'a folder that is made anew': 'rm -r d; mkdir -p d/e; echo one > d/one.txt',
        'a renamed file': 'mv d/one.txt other/e/moved.txt',
        'a renamed folder': 'mv d/e new; echo more >> new/deep.txt',
        'two folders that swap names': 'mv d x; mv other d; mv x other; echo > d/e/new',
        'a file replaced by a folder': 'rm a.txt; mkdir a.txt; echo in > a.txt/in',
        'a folder replaced by a file': 'rm -r d; echo file > d',
        'a folder replaced by a link': 'rm -r d; ln -s other d',
        'odd names': `for name in ${ODD}; do echo x > "./$name"; mkdir "d/$name"; echo y > "d/$name/$name"; done`,
        'more paths than one run of git takes': 'for n in $(seq 1100); do echo > d/$n; done',
      }),
    )('is captured, and then undone and redone, with %s', async (_, script) => {
      const project = new Project(FILES);
      const workspace = await (await open(project)).take();
      await agreesWithGit(project, workspace, script);
      const changed = project.head;
      project.git('checkout', '--quiet', changed + '~');
      await workspace.reset(project.base, signal);
      holdsHead(project, workspace);
      for (const commit of [changed, project.base]) {
        project.git('checkout', '--quiet', commit);
        await workspace.reset(commit, signal);
        holdsHead(project, workspace);
      }
    });

    test('is right after any run of others in the same workspace', async () => {
      const name = fc.constantFrom('d', 'e', 'd.txt');
      const path = fc.array(name, { minLength: 1, maxLength: 3 }).map((names) => names.join('/'));
      const clear =
        'clear() { rm -rf "$1" 2>/dev/null || :; p=$1; while p=$(dirname $p); [ $p != . ]; do [ -d $p ] || rm -f $p 2>/dev/null || :; done; mkdir -p $(dirname $1); }';
      const step = fc.oneof(
        fc.tuple(path, fc.nat(9)).map(([to, n]) => `clear ${to}; echo ${n} > ${to}`),
        path.map((to) => `clear ${to}; ln -s nowhere ${to}`),
        path.map((to) => `clear ${to}`),
        fc
          .tuple(path, path)
          .map(([from, to]) => `[ ! -e ${from} ] || { mv ${from} t; clear ${to}; mv t ${to}; }`),
      );
      const project = new Project(FILES);
      const { take } = await open(project);
      for (const steps of fc.sample(fc.array(step, { minLength: 1, maxLength: 5 }), {
        numRuns: 40,
        seed: 1,
      })) {
        const workspace = await take();
        holdsHead(project, workspace);
        await agreesWithGit(project, workspace, [clear, ...steps].join('\n'));
        workspace.release();
      }
    });

    test.each([[[]], [['--object-format=sha256']]])(
      'is one commit under its ref, with its renames and links (%j)',
      async (init) => {
        const project = new Project(FILES, { init });
        project.git('config', 'feature.manyFiles', 'true');
        const workspace = await (await open(project)).take();
        expect(await workspace.capture(REF, signal)).toBeNull();
        sh(workspace, 'mv d/one.txt uno; ln -s ../../ü d/up; ln -sf "/two\nlines" a.txt');
        const capture = await workspace.capture(REF, signal);
        expect(capture).toEqual({
          commit: project.git('rev-parse', REF),
          written: ['a.txt', 'd/one.txt', 'd/up', 'uno'],
          deleted: new Set(['d/one.txt']),
          renames: new Map([['d/one.txt', 'uno']]),
          links: new Map([
            ['a.txt', '/two\nlines'],
            ['d/up', '../../ü'],
          ]),
        });
        expect(project.git('rev-parse', `${REF}^@`)).toBe(project.base);
        await workspace.reset(capture.commit, signal);
        expect(sh(workspace, 'git fsck --no-dangling; git status --porcelain; cat uno')).toBe(
          'one',
        );
      },
    );

    test('is right where it undoes what the last move did', async () => {
      const project = new Project(FILES);
      const workspace = await (await open(project)).take();
      for (const [move, change] of [
        ['echo 1 > d/new; echo b > a.txt', 'rm d/new; echo a > a.txt'],
        ['mkdir -p n/m; echo 1 > n/m/new', 'rm -r n'],
        ['rm d.txt', 'echo back > d.txt'],
        ['echo 1 > other/new', 'rm -r other; ln -s d other'],
        ['rm d/e/deep.txt', 'mkdir d/e; echo 1 > d/e/new'],
        ['rm a.txt; mkdir a.txt; echo 1 > a.txt/in', 'rm a.txt/in'],
        ['rm -r d; echo 1 > d', 'rm d; mkdir d; echo 1 > d/one.txt'],
        ['echo 1 > d.txt', 'chmod +x d.txt'],
      ]) {
        inCheckout(project, move);
        await workspace.reset(project.commit(), signal);
        project.git('clean', '-fdq');
        holdsHead(project, workspace);
        await agreesWithGit(project, workspace, change);
        await workspace.reset(project.head, signal);
        holdsHead(project, workspace);
      }
    });

    test('keeps the bytes of a name that is not UTF-8', async () => {
      const project = new Project(FILES);
      const workspace = await (await open(project)).take();
      const name = `"$(printf 'caf\\351')"`;
      sh(workspace, `mkdir ${name}; echo x > ${name}/${name}`);
      const first = await workspace.capture(REF, signal);
      await workspace.reset(first.commit, signal);
      sh(workspace, `echo y >> ${name}/${name}`);
      await workspace.reset((await workspace.capture(REF, signal)).commit, signal);
      expect(sh(workspace, `cat ${name}/${name}; git status --porcelain`)).toBe('x\ny');
    });

    test('goes through the filters of .gitattributes, both ways', async () => {
      const project = new Project({
        'rot.sh': 'tr a-z n-za-m\n',
        'old.md': 'old\r\n',
        'a.dos': 'a\n',
        'secret/a.rot': 'abc\n',
      });
      for (const way of ['clean', 'smudge'])
        project.git('config', `filter.rot.${way}`, 'sh rot.sh');
      project.write({ '.gitattributes': '*.md text\n*.dos eol=crlf\n*.rot filter=rot\n' });
      project.git('add', '.gitattributes');
      project.git('commit', '--quiet', '--message', 'attributes');
      const workspace = await (await open(project)).take();
      expect(sh(workspace, 'cat a.dos secret/a.rot')).toBe('a\r\nnop');
      sh(
        workspace,
        String.raw`touch old.md; printf 'b\r\n' >> a.dos; echo q >> secret/a.rot
        echo '*.txt eol=crlf' >> .gitattributes; printf 'c\r\n' > '#.txt'`,
      );
      const { commit, written } = await workspace.capture(REF, signal);
      expect(written).toEqual(['#.txt', '.gitattributes', 'a.dos', 'secret/a.rot']);
      const stored = ['#.txt', 'a.dos', 'secret/a.rot'].map((path) => `${commit}:${path}`);
      expect(project.git('show', ...stored)).toBe('c\na\nb\nabc\nd');
      await workspace.reset(project.head, signal);
      await workspace.reset(commit, signal);
      expect(sh(workspace, "cat '#.txt' a.dos secret/a.rot")).toBe('c\r\na\r\nb\r\nnop\nq');
    });

    test.each(
      Object.entries({
        'core.autocrlf': (project) => project.git('config', 'core.autocrlf', 'true'),
        'core.eol': (project) => {
          project.git('config', 'core.eol', 'crlf');
          project.write({ '.gitattributes': '* text' });
        },
        'core.fileMode': (project) => project.git('config', 'core.fileMode', 'false'),
        'core.attributesFile': (project) => {
          project.write({ '.git/mine': '*.txt ident' });
          project.git('config', 'core.attributesFile', project.path('.git/mine'));
        },
        'info/attributes': (project) => project.write({ '.git/info/attributes': 'a.* ident' }),
        'the attributes of a folder': (project) => project.write({ 'd/.gitattributes': '* ident' }),
        'a macro': (project) => project.write({ '.gitattributes': '[attr]m ident\n*.txt m' }),
        'a quoted pattern': (project) => project.write({ '.gitattributes': '"d/a.txt" ident' }),
        'text alone': (project) => project.write({ '.gitattributes': '# ident\n* text=auto' }),
      }),
    )('to a tracked file is converted as git does it, under %s', async (_, configure) => {
      const project = new Project({ 'd/a.txt': 'a\n', 'd/b.txt': 'b\n' });
      configure(project);
      const configured = project.commit({ 'unrelated.md': '' });
      const workspace = await (await open(project)).take();
      const script = String.raw`printf '$Id: x $\n' > d/a.txt; chmod +x d/a.txt; printf 'c\r\n' > d/b.txt`;
      await agreesWithGit(project, workspace, script);
      for (const commit of [configured, project.head]) await workspace.reset(commit, signal);
      inCheckout(project, 'rm d/*.txt; git checkout --quiet d');
      expect(sh(workspace, 'cat d/*.txt')).toBe(inCheckout(project, 'cat d/*.txt'));
    });

    test.each(
      Object.entries({
        'is too large to hold in memory': 'head -c 1100000 /dev/zero > a.txt',
        'is one of very many': 'for name in many/*; do echo new > $name; done',
        'has a second name': 'ln -f d.txt a.txt; echo both > d.txt',
      }),
    )('to a tracked file that %s is captured, undone and redone', async (_, script) => {
      const project = new Project({ ...FILES, ...numbered(300, 'many/') });
      const workspace = await (await open(project)).take();
      await agreesWithGit(project, workspace, script);
      for (const commit of [project.base, project.head]) {
        project.git('checkout', '--quiet', commit);
        await workspace.reset(commit, signal);
        holdsHead(project, workspace);
      }
    });

    test('is undone for the next user of a workspace that is released as captured', async () => {
      const project = new Project({ ...FILES, '.gitattributes': 'd.txt filter=noisy' });
      project.git('config', 'filter.noisy.clean', 'touch noise.log; cat');
      const { take } = await open(project);
      let workspace = await take();
      for (const script of ['echo 1 > a.txt', 'echo 2 > a.txt; git tag x', 'echo 3 > d.txt', ':']) {
        sh(workspace, script);
        await workspace.capture(REF, signal);
        workspace.release({ isAsCaptured: true });
        workspace = await take();
        expect(sh(workspace, 'git tag; ls; cat a.txt d.txt')).toBe(
          'a.txt\nd\nd.txt\nother\na\nbeside d',
        );
      }
      // What an earlier user has vouched for does not hold for a later one.
      sh(workspace, 'echo 4 > a.txt');
      workspace.release();
      expect(sh(await take(), 'cat a.txt')).toBe('a');
    });

    test('is refused if it makes a repository, whose files git would leave out', async () => {
      const workspace = await (await open(new Project(FILES))).take();
      sh(workspace, 'git init -q new; echo x > new/x; cd new; git add x; git commit -qm x');
      await expect(workspace.capture(REF, signal)).rejects.toThrow('new has a .git of its own');
      sh(workspace, 'rm -rf new/.git');
      expect((await workspace.capture(REF, signal)).written).toEqual(['new/x']);
    });

    test('is captured from a workspace that was deleted and made anew', async () => {
      const project = new Project(FILES);
      const { take } = await open(project);
      const workspace = await take();
      sh(workspace, 'cd ..; rm -rf repo; mkdir repo; echo a > repo/a.txt');
      expect([...(await workspace.capture(REF, signal)).deleted]).toHaveLength(7);
      workspace.release();
      holdsHead(project, await take());
    });
  });

  describe('a workspace', () => {
    test('is private, and commands start at its path', async () => {
      const project = new Project(numbered(2), { name: "a, b: c's \\ ü" });
      const { take } = await open(project);
      const [one, two] = await Promise.all([take(), take()]);
      sh(one, 'echo mine > f0.txt; rm f1.txt; git commit -qam mine; git tag mine');
      expect(sh(one, 'pwd -P; id -u')).toBe(`${one.path}\n${process.getuid()}`);
      holdsHead(project, two);
      expect(sh(two, 'git tag') + project.git('tag') + project.git('status', '-s')).toBe('');
      expect((await one.capture(REF, signal)).written).toEqual(['f0.txt', 'f1.txt']);
    });

    test.each(['git tag stray', 'rm .git/index', 'rm -rf .git', 'rm -rf .git; mkdir .git'])(
      'has its git back after `%s`',
      async (script) => {
        const project = new Project();
        const workspace = await (await open(project)).take();
        for (const commit of [project.base, project.commit({ 'f0.txt': 'moved' })]) {
          await workspace.reset(commit, signal);
          sh(workspace, script);
          expect(await workspace.capture(REF, signal)).toBeNull();
        }
        await workspace.reset(project.head, signal);
        holdsHead(project, workspace);
        expect(sh(workspace, 'git tag')).toBe('');
      },
    );

    test('has an index that git can trust', async () => {
      const project = new Project(numbered(3));
      const workspace = await (await open(project)).take();
      sh(workspace, 'echo x > f0.txt');
      await workspace.reset(project.commit({ 'f1.txt': 'moved\n', 'new/a': '' }), signal);
      // Unlike `git status`, this goes by the stats in the index.
      expect(sh(workspace, 'echo x > f2.txt; git diff-files --name-only')).toBe('f2.txt');
    });

    test('can be read by this process, at any commit, with the dependencies', async () => {
      const project = new Project({ 'a.txt': 'old', '.gitignore': 'node_modules' });
      project.write(numbered(250, 'node_modules/'));
      const { take } = await open(project, { setup: 'true' });
      const read = async (commit) => {
        const workspace = await take(commit, { forReading: true });
        const text = (path) => fs.readFileSync(join(workspace.path, path), 'utf8');
        const found = text('a.txt') + text('node_modules/f1.txt');
        workspace.release();
        return found;
      };
      expect(await read(project.base)).toBe('old1\n');
      const held = await take();
      expect(await read(project.commit({ 'a.txt': 'new' }))).toBe('new1\n');
      expect(sh(held, 'ls; cat a.txt')).toBe('a.txt\nold');
    });

    test('lends the files of another commit, outside of itself', async () => {
      const project = new Project({ 'd/[a].txt': 'old', 'd/a.txt': '' });
      const workspace = await (await open(project)).take(project.commit({ 'd/[a].txt': 'new' }));
      const folder = await workspace.lendFiles(project.base, ['d/[a].txt']);
      expect(sh(workspace, `cat d/* '${folder}'/d/*; ls '${folder}/d'`)).toBe('newold[a].txt');
      expect(await workspace.capture(REF, signal)).toBeNull();
    });

    test('cannot be taken at a commit that does not exist, which harms no later one', async () => {
      const project = new Project();
      const { take } = await open(project);
      for (let round = 0; round < 2; round++) {
        await expect(take('1'.repeat(40))).rejects.toThrow('1111');
        const workspace = await take();
        holdsHead(project, workspace);
        workspace.release();
      }
    });

    test.each(['true', 'git tag stray'])(
      'is whole for the next user after a move that failed halfway (%s)',
      async (script) => {
        const project = new Project({ ...numbered(2), '.gitattributes': '*.bad filter=bad\n' });
        const broken = project.commit({ 'a.txt': '', 'b.bad': '', 'f0.txt': 'moved' });
        project.git('checkout', '--quiet', project.base);
        project.git('config', 'filter.bad.required', 'true');
        project.git('config', 'filter.bad.smudge', 'false');
        const { take } = await open(project);
        const workspace = await take();
        sh(workspace, script);
        await expect(workspace.reset(broken, signal)).rejects.toThrow('b.bad');
        workspace.release();
        holdsHead(project, await take());
      },
    );

    test('follows no link of its last user', async () => {
      const project = new Project();
      const moved = project.commit({ 'n/.gitattributes': '', 'n/a': 'new' });
      const decoy = new Project({ '.gitattributes': '# mine', a: 'mine' });
      const workspace = await (await open(project)).take(project.base);
      sh(workspace, `ln -s '${decoy.root}' n`);
      await workspace.reset(moved, signal);
      holdsHead(project, workspace);
      expect(decoy.git('status', '--porcelain')).toBe('');
    });

    test('leaves no file once it is swept', async () => {
      const { take, pool, workspaces, root } = await open(new Project());
      sh(await take(), 'mkdir -p locked/in; chmod 500 locked');
      await pool.close();
      await workspaces.sweep('plan', 1);
      await until(() => fs.readdirSync(root).length === 0);
    });
  });

  describe('a link that leads outside', () => {
    test('is not followed if workspace.setup left it', async () => {
      const decoy = new Project({ secret: 'mine' });
      const setup = `ln -s '${decoy.root}' folder; ln -s '${decoy.root}/secret' file
        mkdir real; echo built > real/a; ln -s "$PWD/real" inner
        mkdir -p venv/bin; touch venv/pyvenv.cfg; mkfifo venv/bin/pipe`;
      const workspace = await (await open(new Project(), { setup })).take();
      expect(sh(workspace, 'find . -name secret; readlink folder file inner; cat inner/a')).toBe(
        [decoy.root, `${decoy.root}/secret`, `${workspace.path}/real`, 'built'].join('\n'),
      );
    });

    test('is followed if it is a dependency of the user', async () => {
      const [project, store] = [new Project(), new Project({ a: 'stored' })];
      fs.symlinkSync(store.root, join(project.root, 'node_modules'));
      const workspace = await (await open(project)).take();
      expect(sh(workspace, '[ ! -L node_modules ]; cat node_modules/a')).toBe('stored');
    });

    test.each([3, 250])('is not followed to a dependency of %i files', async (size) => {
      const project = new Project({ 'packages/a/a.txt': '' });
      project.write(numbered(size, 'packages/a/node_modules/'));
      const decoy = new Project({ 'node_modules/mine': 'mine' });
      const { take } = await open(project);
      const first = await take();
      const linked = inCheckout(
        project,
        `blob=$(printf %s '${decoy.root}' | git hash-object -w --stdin)
        inner=$(printf '120000 blob %s\\ta' $blob | git mktree)
        git commit-tree -p HEAD -m link $(printf '040000 tree %s\\tpackages' $inner | git mktree)`,
      );
      await first.reset(linked, signal);
      for (const workspace of [first, await take(linked)]) {
        expect(sh(workspace, `ls '${decoy.root}/node_modules'`)).toBe('mine');
        await workspace.reset(project.base, signal);
        expect(sh(workspace, 'cat packages/a/node_modules/f1.txt')).toBe('1');
      }
      expect(decoy.git('status', '--porcelain')).toBe('');
    });

    test('is not kept as a cache where a dependency goes', async () => {
      const project = new Project({ '.gitignore': 'target\n', 'package.json': 'old' });
      const moved = project.commit({ 'package.json': 'new' });
      const decoy = new Project({ 'gen/mine': 'mine' });
      const setup =
        'grep -q old package.json || { mkdir -p target/gen; cd target/gen; touch $(seq 250); }';
      const workspace = await (await open(project, { setup })).take(project.base);
      sh(workspace, `ln -s '${decoy.root}' target`);
      await workspace.reset(moved, signal);
      expect(sh(workspace, `ls '${decoy.root}/gen'`)).toBe('mine');
      expect(sh(workspace, 'ls target/gen/250')).toBe('target/gen/250');
      expect(decoy.git('status', '--porcelain')).toBe('');
    });

    test('is not followed among the lent files', async () => {
      const project = new Project({ 'd/a.txt': 'old' });
      const decoy = new Project({ 'a.txt': 'mine' });
      const workspace = await (await open(project)).take();
      const folder = await workspace.lendFiles(project.base, ['d/a.txt']);
      sh(workspace, `rm -r '${folder}/d'; ln -s '${decoy.root}' '${folder}/d'`);
      await workspace.lendFiles(project.base, ['d/a.txt']);
      expect(decoy.git('status', '--porcelain')).toBe('');
    });
  });

  describe('work that goes on', () => {
    const FILES = { '.gitignore': '*.log\n', 'a.txt': 'a\n', 'd/one.txt': 'one\n' };
    const written = async (workspace, onto) =>
      (await workspace.capture(REF, signal, onto))?.written ?? [];

    test('is seen, captured and reset where this process writes through the view', async () => {
      const project = new Project(FILES);
      const workspace = await (await open(project)).take();
      for (const commit of [project.commit({ 'a.txt': 'b\n' }), project.commit({ b: '' })]) {
        await workspace.reset(commit, signal);
        fs.writeFileSync(`${workspace.view}/a.txt`, 'c\n');
        fs.mkdirSync(`${workspace.view}/n`);
        fs.writeFileSync(`${workspace.view}/n/new`, 'new');
        fs.rmSync(`${workspace.view}/d/one.txt`);
        expect(sh(workspace, 'cat a.txt n/new; ls d; echo seen > x.log')).toBe('c\nnew');
        expect(fs.readFileSync(`${workspace.view}/x.log`, 'utf8')).toBe('seen\n');
        expect(await written(workspace)).toEqual(['a.txt', 'd/one.txt', 'n/new']);
      }
      await workspace.reset(project.head, signal);
      holdsHead(project, workspace);
    });

    test('is captured each time as if for the first', async () => {
      const project = new Project({ ...FILES, 'kept.log': 'kept\n' });
      project.git('add', '--force', 'kept.log');
      const workspace = await (await open(project)).take(project.commit({ b: '' }));
      for (const [script, paths] of [
        [
          'echo 1 > new; echo b > a.txt; rm -r kept.log d',
          ['a.txt', 'd/one.txt', 'kept.log', 'new'],
        ],
        ['rm new; echo kept > kept.log; mkdir d; echo one > d/one.txt', ['a.txt']],
        ['echo a > a.txt', []],
        ['mkdir out; echo 1 > out/built', ['out/built']],
        ['echo out >> .gitignore', ['.gitignore']],
      ]) {
        sh(workspace, script);
        expect(await written(workspace), script).toEqual(paths);
      }
    });

    test('leaves nothing to the next user that was written after a capture', async () => {
      const project = new Project(FILES);
      const { take } = await open(project);
      const first = await take();
      sh(first, 'echo 1 > new; echo b > a.txt');
      await first.capture(REF, signal);
      sh(first, 'echo c > a.txt; rm new d/one.txt; mkdir target; touch target/1 late x.log');
      first.release();
      const second = await take();
      holdsHead(project, second);
      expect(await written(second)).toEqual([]);
    });

    test('is one commit on `onto`, in a workspace that was taken at a snapshot', async () => {
      const project = new Project(FILES);
      const { take } = await open(project);
      const first = await take();
      sh(first, 'mv d/one.txt uno; ln -s uno link');
      const snapshot = await first.capture(REF, signal, project.base);
      const workspace = await take(snapshot.commit);
      const again = await workspace.capture(REF, signal, project.base);
      expect(again).toEqual({ ...snapshot, commit: project.git('rev-parse', REF) });
      sh(workspace, 'echo b > a.txt; rm link');
      expect(await written(workspace, project.base)).toEqual(['a.txt', 'd/one.txt', 'uno']);
      expect(project.git('rev-parse', `${REF}^@`)).toBe(project.base);
      expect(project.git('show', `${REF}:a.txt`)).toBe('b');
      sh(workspace, 'echo a > a.txt; mkdir -p d; mv uno d/one.txt');
      expect(await workspace.capture(REF, signal, project.base)).toBeNull();
    });
  });

  describe('its own .git', () => {
    test('takes commits, which capture does not go by', async () => {
      const project = new Project();
      const workspace = await (await open(project)).take();
      const commit = 'git add -A; git -c user.name=a -c user.email=a@b commit -qm saved';
      for (const name of ['f0.txt', 'new']) {
        sh(workspace, `echo edited > ${name}; ${commit}`);
        expect((await workspace.capture(REF, signal)).written).toContain(name);
      }
      expect(sh(workspace, 'git log -2 --format=%s; git status --short')).toBe('saved\nsaved');
      expect(project.git('diff', '--name-only', `${REF}^`, REF)).toBe('f0.txt\nnew');
      expect(project.git('rev-parse', 'HEAD', `${REF}^@`)).toBe(`${project.base}\n${project.base}`);
      await workspace.reset(project.base, signal);
      holdsHead(project, workspace);
    });

    test('has an index that capture does not go by', async () => {
      const workspace = await (await open(new Project())).take();
      sh(workspace, 'echo garbage > .git/index; echo edited > f0.txt');
      expect((await workspace.capture(REF, signal)).written).toEqual(['f0.txt']);
    });

    test('is not searched beyond a link', async () => {
      const [project, decoy] = [new Project(), new Project()];
      // A search would trip over this name.
      inCheckout(decoy, `touch "$(printf 'caf\\351')"`);
      const workspace = await (await open(project)).take();
      sh(workspace, `rm -r .git/info; ln -s '${decoy.root}' .git/info`);
      await workspace.reset(project.base, signal);
      holdsHead(project, workspace);
      expect(fs.existsSync(join(decoy.root, 'exclude'))).toBe(false);
    });
  });

  describe('a signal', () => {
    const BLOCK = 'echo edited > f0.txt; touch new; mkfifo .gitattributes .gitignore';

    test.each(['capture', 'reset'])('stops a %s that is blocked', async (step) => {
      const project = new Project();
      const { take } = await open(project);
      const workspace = await take();
      sh(workspace, BLOCK);
      const target = step === 'capture' ? REF : project.base;
      const outcome = await workspace[step](target, AbortSignal.timeout(50)).catch(
        ({ name }) => name,
      );
      // An overlay is reset without a look at what was written.
      expect(outcome).toBe(kind.overlay && step === 'reset' ? undefined : 'TimeoutError');
      workspace.release();
      holdsHead(project, await take());
    });

    test('stops a take, and a filter that ignores SIGTERM', async () => {
      const project = new Project({ '.gitattributes': '*.slow filter=slow\n' });
      const moved = project.commit({ 'a.slow': 'a' });
      const note = join(project.scratch, 'filter');
      project.git(
        'config',
        'filter.slow.smudge',
        `trap '' TERM; echo $$ > '${note}'; exec sleep 60`,
      );
      const { take } = await open(project);
      (await take(project.base)).release();
      const controller = new AbortController();
      const taking = take(moved, { signal: controller.signal });
      await until(() => fs.existsSync(note));
      controller.abort();
      await expect(taking).rejects.toThrow('aborted');
      await until(() => !isRunning(Number(fs.readFileSync(note, 'utf8'))));
    });

    test('lets a capture finish that is nearly done', async () => {
      const workspace = await (await open(new Project())).take();
      sh(workspace, 'echo edited > f0.txt');
      expect((await workspace.capture(REF, AbortSignal.abort())).written).toEqual(['f0.txt']);
    });
  });

  describe('caches', () => {
    const FILES = {
      '.gitignore': '/target\n/pkg/target\n*.log\n',
      'pkg/a.txt': 'a\n',
      'b.txt': '',
    };

    test.each(['true', 'rm -r pkg'])(
      'stay at their path if they are ignored, until empty ones are asked for (%s)',
      async (start) => {
        const project = new Project({ ...FILES, 'lib/target/kept.txt': '', 'src/a.txt': '' });
        const { take } = await open(project);
        const first = await take();
        sh(
          first,
          `${start}; mkdir -p target pkg/target src/target .cache; echo '*' > .cache/.gitignore
        touch target/1 pkg/target/2 pkg/x.log src/target/3 lib/target/4.log lib/target/5
        echo edited > lib/target/kept.txt`,
        );
        first.release();
        const second = await take(project.commit({ 'b.txt': 'moved' }));
        expect(second.path).toBe(first.path);
        const others = 'git --no-optional-locks status --porcelain --ignored --untracked-files=all';
        const kept = ['.cache/.gitignore', 'lib/target/4.log', 'pkg/target/2', 'target/1'];
        expect(sh(second, others)).toBe(kept.map((path) => `!! ${path}`).join('\n'));
        expect(await second.capture(REF, signal)).toBeNull();
        second.release();
        holdsHead(project, await take(project.head, { emptyCaches: true }));
      },
    );

    test('are older than each file that is not what they were built from', async () => {
      const project = new Project({ ...FILES, 'same.txt': '' });
      const moved = project.commit({ 'b.txt': 'moved' });
      const workspace = await (await open(project)).take(project.base);
      const build = 'sleep 0.02; mkdir -p target; touch target/built; sleep 0.02';
      const stale = 'find * -name "*.txt" -newer target/built';
      await workspace.reset(moved, signal);
      sh(workspace, `echo edited > pkg/a.txt; ${build}`);
      // None of these uses builds anything.
      for (const use of ['touch x.log', 'git tag stray', 'true']) {
        await workspace.reset(project.base, signal);
        expect(sh(workspace, `${stale}; ${use}`), use).toBe('b.txt\npkg/a.txt');
      }
      sh(workspace, `echo edited > b.txt; ${build}`);
      await workspace.reset(project.base, signal);
      expect(sh(workspace, stale)).toBe('b.txt');
    });
  });

  describe('dependencies', () => {
    test.each([3, 250])('of %i files are whole for each user, but for caches', async (size) => {
      const project = new Project({ 'a b/c.txt': '' }, { name: 'x,y:z' });
      project.write({ ...numbered(size, 'node_modules/'), ...numbered(size, 'a b/vendor/') });
      const { take } = await open(project);
      const before = inCheckout(project, LISTING);
      const first = await take();
      expect(sh(first, LISTING)).toBe(before);
      sh(
        first,
        'for d in node_modules a*/vendor; do (cd "$d"; echo > f0.txt; rm f1.txt; touch new); done',
      );
      expect(await first.capture(REF, signal)).toBeNull();
      await first.reset(project.base, signal);
      expect([sh(first, LISTING), inCheckout(project, LISTING)]).toEqual([before, before]);
      sh(first, 'cd node_modules; mkdir .cache __pycache__; touch .cache/1 __pycache__/2');
      first.release();
      const second = await take();
      expect(sh(second, 'cd node_modules; ls .cache/* __*/*')).toBe('.cache/1\n__pycache__/2');
      second.release();
      expect(sh(await take(project.base, { emptyCaches: true }), LISTING)).toBe(before);
    });

    test('include submodules, which stay as they were committed', async () => {
      const [project, library] = [new Project(), new Project({ 'lib.md': 'lib\n' })];
      project.git(
        '-c',
        'protocol.file.allow=always',
        'submodule',
        'add',
        '-q',
        library.root,
        'sub',
      );
      const workspace = await (await open(project)).take(project.commit());
      sh(workspace, 'echo x | tee sub/lib.md sub/new f0.txt');
      const { commit, written } = await workspace.capture(REF, signal);
      expect(written).toEqual(['f0.txt']);
      await workspace.reset(commit, signal);
      expect(sh(workspace, 'ls -A sub; cat sub/lib.md')).toBe('lib.md\nlib');
    });

    test.each([3, 250])('of %i files from workspace.setup follow the manifest', async (size) => {
      const project = new Project({ 'package.json': 'old' });
      const setup = `mkdir $(cat package.json); cd $(cat package.json); touch $(seq ${size})`;
      const { take } = await open(project, { setup });
      const moved = project.commit({ 'package.json': 'new' });
      const workspace = await take(project.base);
      expect(sh(workspace, 'ls -d */3; mkdir old/.cache')).toBe('old/3');
      await workspace.reset(moved, signal);
      expect(sh(workspace, 'ls -d */3; find . -name .cache')).toBe('new/3');
      expect(sh(await take(moved, { suppliedAs: project.base }), 'ls -d */3')).toBe('old/3');
    });
  });
}
