import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { parser as rustParser } from '@lezer/rust';
import { describe, expect, onTestFinished, test, vi } from 'vitest';

import { scanImports } from '#dist/services/imports/imports.js';

import { scratchFolder } from '../support/project.js';

/** A value of `{ linkTo }` is a symlink. */
function write(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    if (content.linkTo) symlinkSync(content.linkTo, join(folder, path));
    else writeFileSync(join(folder, path), content);
  }
}

/** The edges of the files that have any. `untracked` gives what only the user's checkout has. */
async function graphOf(files, { outOfScope = [], untracked = () => ({}), signal } = {}) {
  const [root, checkout] = [scratchFolder(), scratchFolder()];
  write(root, files);
  write(checkout, untracked(checkout));
  const tracked = Object.keys(files);
  const inScope = tracked
    .filter((path) => !outOfScope.includes(path))
    .map((path) => ({ path, bytes: files[path].length ?? 0 }));
  const origin = { root, checkout, tracked };
  const graph = await scanImports(origin, inScope, signal ?? new AbortController().signal);
  const withEdges = [...graph].filter(([, edges]) => edges.size > 0);
  return Object.fromEntries(withEdges.map(([path, edges]) => [path, Object.fromEntries(edges)]));
}

const empty = (...paths) => Object.fromEntries(paths.map((path) => [path, '']));
const each = (...paths) => Object.fromEntries(paths.map((path) => [path, 1]));
const many = (amount, entry) =>
  Object.fromEntries(Array.from({ length: amount }, (_, n) => entry(n)));

describe.each([
  {
    entry: 'x.py',
    others: empty('a.py', 'no.py'),
    target: 'a.py',
    text: (before) => `${before}\nimport a\n`,
    comment: '#',
    decoys: `# import no\ns = 'import no'\n"""\nimport no\n"""\nf'''{s}\nimport no'''`,
    broken: ['def f(:\n  x = (1,', 'x = [1, {', 's = "open', '<<<<<<< HEAD', 'from', 'import'],
  },
  {
    entry: 'lib.rs',
    others: empty('a.rs', 'no.rs'),
    target: 'a.rs',
    strength: 0.25,
    text: (before) => `${before}\nmod a;\n`,
    decoys: `// mod no;\n/* /* */ mod no; */ fn f() { ('"', "mod no;", r#"" mod no; "#); }`,
    broken: ['fn f( {', 'use b::{c,', '}}', '<<<<<<< HEAD', 'mod', 'use'],
  },
  {
    entry: 'x.go',
    others: { 'go.mod': 'module m', 'a/a.go': 'package a', 'no/no.go': 'package no' },
    target: 'a/a.go',
    text: (before) => `package x\n${before}\nimport "m/a"\n`,
    decoys: '// import "m/no"\n/* import "m/no" */\nvar s = `\nimport "m/no"`',
    broken: ['$$ (', 'import (\n"fmt"', '<<<<<<< HEAD', 'import'],
  },
  {
    entry: 'X.java',
    others: { 'p/A.java': 'package p; class A {}', 'p/No.java': 'package p; class No {}' },
    target: 'p/A.java',
    text: (before) => `${before}\nimport p.A;\n`,
    decoys: '// import p.No;\n/** {@link p.No} */ class Y { String s = "p.No" + """\n p.No"""; }',
    broken: ['import q.B', 'class { (', '<<<<<<< HEAD'],
  },
  {
    entry: 'x.cpp',
    others: empty('a.h', 'no.h'),
    target: 'a.h',
    text: (before) => `${before}\n#include "a.h"\n`,
    decoys: `// #include "no.h"\n/*\n#include "no.h"\n*/ auto s = R"x(\n#include "no.h"\n)x";
      // \\\n#include "no.h"\n#define ALL "*/*" /* "\n#include "no.h" */`,
    broken: ['int f( {', "#if 0\ndon't\n#endif", '#include', '#include NAME', '<<<<<<< HEAD'],
  },
])('$entry', ({ entry, others, target, strength = 1, text, comment = '//', decoys, broken }) => {
  const marked = `\uFEFF${text('')}`;
  test.each([
    ['comments and strings', text(decoys)],
    ['CRLF', text(decoys).replaceAll('\n', '\r\n')],
    ['a BOM', marked],
    ['UTF-16', Buffer.from(marked, 'utf16le')],
    ['big-endian UTF-16', Buffer.from(marked, 'utf16le').swap16()],
    ['Latin-1', Buffer.from(text(`${comment} caf\xe9`), 'latin1')],
    ['Shift JIS', Buffer.from(text(`${comment} \x95\x5c`), 'latin1')],
    ['deep nesting', text(`x = ${'('.repeat(3000)}1${')'.repeat(3000)};`)],
    ...broken.map((code) => [`the error ${JSON.stringify(code)}`, text(code)]),
  ])('is read past %s', async (_, source) => {
    expect(await graphOf({ ...others, [entry]: source })).toEqual({
      [entry]: { [target]: strength },
    });
  });

  test.each(['nowhere', '.', entry])('may be a symlink to %s', async (linkTo) => {
    expect(await graphOf({ ...others, [entry]: { linkTo } })).toEqual({});
  });
});

describe('any language', () => {
  test('an import of a symlink needs the file behind it', async () => {
    const files = {
      'x.py': 'import link, loop',
      'link.py': { linkTo: 'real/a.py' },
      'loop.py': { linkTo: 'loop.py' },
      'real/a.py': '',
    };
    expect(await graphOf(files)).toEqual({ 'x.py': each('real/a.py', 'loop.py') });
  });

  test('large files, other languages and files out of scope have no edges', async () => {
    const files = {
      'big.py': `import a\n${' '.repeat(2 * 2 ** 20)}`,
      'x.rb': 'import a',
      'x.py': 'import big, out',
      ...empty('a.py', 'out.py'),
    };
    expect(await graphOf(files, { outOfScope: ['out.py'] })).toEqual({ 'x.py': each('big.py') });
  });

  test('a file that overflows the stack of its parser is read without a tree', async () => {
    const overflow = () => overflow();
    const spy = vi.spyOn(rustParser, 'startParse').mockReturnValue({ advance: overflow });
    onTestFinished(() => spy.mockRestore());
    expect(await graphOf({ 'lib.rs': 'mod a;', 'a.rs': '' })).toEqual({
      'lib.rs': { 'a.rs': 0.25 },
    });
    expect(spy).toHaveBeenCalled();
  });

  test('a scan can be cancelled in the middle of a file', async () => {
    const files = { 'x.py': 'import a\n'.repeat(200_000) };
    const signal = AbortSignal.timeout(100);
    await expect(graphOf(files, { signal })).rejects.toThrow('aborted');
  });
});

describe('Python', () => {
  const pkg = empty(
    ...['__init__', 'a', 'b', 'json', 'sub/__init__', 'sub/c'].map((name) => `pkg/${name}.py`),
  );
  test.each([
    ['import pkg.a, pkg.sub.c as c', each('pkg/a.py', 'pkg/sub/c.py')],
    ['import pkg; import pkg.sub', each('pkg/__init__.py', 'pkg/sub/__init__.py')],
    ['from pkg import a, sub, NAME', each('pkg/a.py', 'pkg/sub/__init__.py', 'pkg/__init__.py')],
    ['from pkg.a import (one as b, # c\n  two,\n)', { 'pkg/a.py': 2 }],
    ['from pkg.a \\\n  import *', each('pkg/a.py')],
    ['from . import a\nfrom .sub.c import x', each('pkg/a.py', 'pkg/sub/c.py')],
    ['from . import NAME', each('pkg/__init__.py')],
    ['from .generated import x\nimport pkg.gone, os\nfrom .... import a', {}],
    ['def f():\n  import pkg.a\nclass C:\n  import pkg.b', { 'pkg/a.py': 0.25, 'pkg/b.py': 1 }],
    [
      'if t.TYPE_CHECKING:\n  import pkg.a\nelse:\n  import pkg.b',
      { 'pkg/a.py': 0.25, 'pkg/b.py': 1 },
    ],
    [
      'try: import pkg.a\nexcept E, e: print >>f, `e`, 0777L\nimport pkg.b',
      each('pkg/a.py', 'pkg/b.py'),
    ],
    ['import a, json', each('pkg/a.py')],
    ['import json\ndef f():\n  print "Python 2"', each('pkg/json.py')],
    ['from __future__ import absolute_import\nimport a\nprint "Python 2"', {}],
  ])('%j', async (source, edges) => {
    expect((await graphOf({ ...pkg, 'pkg/x.py': source }))['pkg/x.py'] ?? {}).toEqual(edges);
  });

  test('a relative import climbs, also with no __init__.py', async () => {
    const files = { 'a/b/c/x.py': 'from ...y import z\nfrom .. import w' };
    expect(await graphOf({ ...files, ...empty('a/y.pyi', 'a/b/w.pyi', 'a/b/w.py') })).toEqual({
      'a/b/c/x.py': each('a/y.pyi', 'a/b/w.py'),
    });
  });

  test('source roots are found, and the nearest wins', async () => {
    const files = {
      'one/tests/test_x.py': 'import conf, core, shared, space.deep, single, loose, logging, twin',
      ...empty('one/tests/conf.py', 'conf.py', 'one/src/core/__init__.py'),
      ...empty('two/src/core/__init__.py', 'python/shared/__init__.py', 'two/src/space/deep.py'),
      ...empty('three/pyproject.toml', 'three/single.py', 'scripts/loose.py'),
      ...empty('two/src/logging/__init__.py', 'two/src/twin.py', 'three/twin.py'),
    };
    expect(await graphOf(files)).toEqual({
      'one/tests/test_x.py': each(
        'one/tests/conf.py',
        'one/src/core/__init__.py',
        'python/shared/__init__.py',
        'two/src/space/deep.py',
        'three/single.py',
      ),
    });
  });
});

describe('Rust', () => {
  const manifest = (name, rest = '') => `[package]\nname = "${name}"\nedition = "2021"\n${rest}`;
  const weak = (...paths) => Object.fromEntries(paths.map((path) => [path, 0.25]));

  test('mod finds its file', async () => {
    const files = {
      'src/lib.rs': `mod a; pub(crate) mod b; mod r#type; mod gone;
        #[path = "../other/p.rs"] mod c;
        #[cfg_attr(unix, path = "unix.rs")] #[cfg_attr(windows, path = "win.rs")] mod os;
        mod inline { mod deep { mod d; } #[path = "e2.rs"] mod e; }
        #[path = "moved"] mod f { mod g; }
        cfg_if! { if #[cfg(x)] { mod h; } }`,
      'src/a.rs': 'mod child; #[path = "beside.rs"] mod b; #[path = "lib.rs"] mod around;',
      'src/b/mod.rs': 'mod child;',
      'other/p.rs': 'mod q;',
      ...empty('src/a/child.rs', 'src/b/child.rs', 'src/child.rs', 'src/beside.rs', 'other/q.rs'),
    };
    const leaves = ['type', 'unix', 'win', 'inline/deep/d', 'inline/e2', 'moved/g', 'h'].map(
      (name) => `src/${name}.rs`,
    );
    expect(await graphOf({ ...files, ...empty(...leaves) })).toEqual({
      'src/lib.rs': weak('src/a.rs', 'src/b/mod.rs', 'other/p.rs', ...leaves),
      'src/a.rs': weak('src/a/child.rs', 'src/beside.rs', 'src/lib.rs'),
      'src/b/mod.rs': weak('src/b/child.rs'),
      'other/p.rs': weak('other/q.rs'),
    });
  });

  test.each([
    ['use crate::a::{One, Two as T, deep::{self, *},};', { 'src/a.rs': 2, 'src/a/deep.rs': 1 }],
    [
      'use super::{a, Own}; use self::kid::K;',
      { ...each('src/a.rs', 'src/lib.rs'), 'src/x/kid.rs': 1.25 },
    ],
    [
      'fn f() -> crate::a::One { crate::a::One::new(kid::K) }',
      { 'src/a.rs': 1, 'src/x/kid.rs': 1.25 },
    ],
    ['use crate::a as b; fn f() { m!(b::deep::g()); }', each('src/a.rs', 'src/a/deep.rs')],
    ['macro_rules! m { () => { $crate::a::f() } }', each('src/a.rs')],
    ['mod tests { use super::*; use super::super::a::One; }', each('src/a.rs')],
    ['use crate::Exported;', each('src/a/deep.rs')],
    ['use crate::{Foreign, Loop};', { 'src/lib.rs': 2 }],
    ['use a::One; use std::kid; fn f() { <T as U>::kid::g(); }', {}],
  ])('%s', async (source, edges) => {
    const graph = await graphOf({
      'Cargo.toml': manifest('it'),
      'src/lib.rs': `mod a; mod x; pub use a::deep::Exported; pub use std::Foreign;
        use self::Loop as Pool; use self::Pool as Loop;`,
      'src/a.rs': 'pub mod deep;',
      'src/x.rs': `mod kid; ${source}`,
      ...empty('src/a/deep.rs', 'src/x/kid.rs'),
    });
    expect(graph['src/x.rs']).toEqual({ 'src/x/kid.rs': 0.25, ...edges });
  });

  test('paths of 2015 start at the root, which may be out of scope', async () => {
    const files = {
      'Cargo.toml': '[package]\nname = "old"',
      'src/lib.rs': 'mod a; mod b; mod x;',
      'src/x.rs': 'use a::One; impl ::b::Trait for X {}',
      ...empty('src/a.rs', 'src/b.rs'),
    };
    expect(await graphOf(files, { outOfScope: ['src/lib.rs'] })).toEqual({
      'src/x.rs': each('src/a.rs', 'src/b.rs'),
    });
  });

  test("a workspace's crates and a package's own library are found", async () => {
    const graph = await graphOf({
      'Cargo.toml': `[workspace.dependencies]\nmy-core = { path = "core/" }
        [patch.crates-io]\npatched = { path = "patched" }`,
      'app/Cargo.toml': manifest(
        'my-app',
        `[dependencies]\nmy-core.workspace = true\npatched = "1"\nlog = "1"
        [target.'cfg(unix)'.dev-dependencies]\nnick = { package = "named", path = "../named" }
        [[bin]]\nname = "tool"\npath = "tool/z.rs"`,
      ),
      'app/src/lib.rs': 'use ::my_core::part::P; use patched::Q; use log::info;',
      'app/src/main.rs': 'fn main() { my_app::run() }',
      'app/tests/t.rs': 'extern crate nick as n; mod common;',
      'app/tests/common/mod.rs': 'use my_app::run;',
      'app/tool/z.rs': 'mod a;',
      'app/tool/a.rs': 'use crate::Z;',
      'core/Cargo.toml': manifest('my-core'),
      'core/src/lib.rs': 'pub mod part;',
      'named/Cargo.toml': manifest('named', '[lib]\npath = "root.rs"'),
      'patched/Cargo.toml': manifest('patched'),
      'log/Cargo.toml': manifest('log'),
      'template/Cargo.toml': '[package]\nname = {{name}}',
      ...empty('core/src/part.rs', 'named/root.rs', 'patched/src/lib.rs', 'log/src/lib.rs'),
    });
    expect(graph).toEqual({
      'app/src/lib.rs': each('core/src/part.rs', 'patched/src/lib.rs'),
      'app/src/main.rs': each('app/src/lib.rs'),
      'app/tests/t.rs': { 'named/root.rs': 1, 'app/tests/common/mod.rs': 0.25 },
      'app/tests/common/mod.rs': each('app/src/lib.rs'),
      'app/tool/z.rs': weak('app/tool/a.rs'),
      'app/tool/a.rs': each('app/tool/z.rs'),
      'core/src/lib.rs': weak('core/src/part.rs'),
    });
  });
});

describe('Go', () => {
  test("an import needs the package's files, in whichever module", async () => {
    const graph = await graphOf({
      'app/go.mod': `module "x.io/app" // it\nreplace y.io/one v1.0.0 => ../one
        replace (\n  y.io/two => "../t w o"\n  // y.io/off => ../one\n  y.io/far => z.io/far v1.0.0\n)`,
      'app/main.go': `package main
        import ("fmt"; . "x.io/app/a"\n _ \`y.io/one/p\`\n t "y.io/two"\n "y.io/off/p"\n "y.io/far")
        import "x.io/app/nested/v2"\nimport "./near"`,
      'app/a/one.go': 'package a',
      'app/a/two.go': 'package a',
      'app/a/gen.go': '//go:build ignore\npackage main',
      'app/near/n.go': 'package near',
      'app/vendor/y.io/far/f.go': 'package far',
      'one/p/p.go': 'package p',
      't w o/t.go': 'package two',
      'other/go.mod': 'module x.io/app/nested/v2',
      'other/o.go': 'package nested',
      'other/o_test.go': 'package nested',
    });
    expect(graph).toEqual({
      'app/main.go': each(
        ...['app/a/one.go', 'app/a/two.go', 'app/near/n.go', 'app/vendor/y.io/far/f.go'],
        ...['one/p/p.go', 't w o/t.go', 'other/o.go'],
      ),
      'other/o_test.go': each('other/o.go'),
    });
  });

  test("a package's files need the names of each other, and its tests need them all", async () => {
    const graph = await graphOf({
      'go.mod': 'module m',
      'a.go': 'package m\ntype T struct{}\nconst (\n  C = 1\n)\nvar _, v = 1, 2\nfunc init() {}',
      'b.go': 'package m\nfunc F(t T) int { _ = t.G; return C + v }\nfunc init() {}',
      'c.go':
        'package m\nfunc G(v int) { _ = S{C: v}; helper() }\nfunc (S) F() {}\ntype S struct{}',
      'a_test.go': 'package m\nfunc TestA() { helper() }',
      'help_test.go': 'package m\nfunc helper() {}',
      'out_test.go': 'package m_test\nimport "m"',
    });
    const all = each('a.go', 'b.go', 'c.go');
    expect(graph).toEqual({
      'b.go': { 'a.go': 3 },
      'a_test.go': { ...all, 'help_test.go': 1 },
      'help_test.go': all,
      'out_test.go': all,
    });
  });

  test('a name is found after a syntax error', async () => {
    const files = { 'a.go': 'package m\nfunc f() {\nfunc G() {}', 'b.go': 'package m\nvar x = G' };
    expect(await graphOf(files)).toEqual({ 'b.go': each('a.go') });
  });

  test('of a large package, only the files with the names in use are needed', async () => {
    const graph = await graphOf({
      'go.mod': 'module m',
      ...many(65, (n) => [`v2/f${n}.go`, `package big\ntype T${n} int`]),
      'v2/f_test.go': 'package big\nvar x T3',
      'x.go': 'package m\nimport "m/v2"\nvar x big.T1 = big.T2(0)',
      'y.go': 'package m\nimport . "m/v2"\nvar y T4',
    });
    expect(graph).toEqual({
      'v2/f_test.go': each('v2/f3.go'),
      'x.go': each('v2/f1.go', 'v2/f2.go'),
      'y.go': each('v2/f4.go'),
    });
  });
});

describe('Java', () => {
  test.each([
    ['import lib.A; import java.util.List;', each('any/A.java')],
    [
      'import lib.A.Inner; import static lib.A.f; import static lib.B.*;',
      { 'any/A.java': 2, 'any/B.java': 1 },
    ],
    ['import lib.*; class X extends A { A a = A.f(); }', each('any/A.java')],
    ['class X { Object o = lib.B.f(lib.A.class); }', each('any/A.java', 'any/B.java')],
    [
      '@Mark class X { Second s = Near.make(); }',
      { 'main/app/Near.java': 2, 'main/app/Mark.java': 1 },
    ],
    ['import lib.*; class X { Near n; }', each('main/app/Near.java')],
    ['import lib.Near; class X { Near n; }', each('any/Near.java')],
    ['class X { record Near() {} Near n = o.Mark; Nested m; A a; }', {}],
  ])('%s', async (source, edges) => {
    const graph = await graphOf({
      'test/app/X.java': `package app; ${source}`,
      'main/app/Near.java': 'package app; class Near { enum Nested {} } interface Second {}',
      'main/app/Mark.java': 'package app; public @interface Mark {}',
      'any/A.java': 'package lib; public class A { class Inner {} }',
      'any/B.java': 'package lib; public record B() {}',
      'any/Near.java': 'package lib; public enum Near {}',
    });
    expect(graph['test/app/X.java'] ?? {}).toEqual(edges);
  });

  test('of namesakes the nearest counts, in scope or not', async () => {
    const project = (name) => ({
      [`${name}/main/p/A.java`]: 'package p; class A {}',
      [`${name}/test/p/T.java`]: 'package p; class T { A a; }',
    });
    const files = { ...project('one'), ...project('two'), ...project('three') };
    expect(await graphOf(files, { outOfScope: ['three/main/p/A.java'] })).toEqual({
      'one/test/p/T.java': each('one/main/p/A.java'),
      'two/test/p/T.java': each('two/main/p/A.java'),
    });
  });
});

describe('C and C++', () => {
  test.each([
    ['#include "a.h"\n#include "a.h"\n#  include"../top.h" // why', each('src/a.h', 'top.h')],
    ['#include <lib/one.h>\n#include "table.def"', each('include/lib/one.h', 'data/table.def')],
    ['#include <a.h>\n#include "lib\\one.h"', each('src/a.h', 'include/lib/one.h')],
    ['#ifdef X\n#import "a.h"\n#else\n#include_next <top.h>\n#endif', each('src/a.h', 'top.h')],
    ['int a[] = {\n#include \\\n  "../../table.def"\n};', each('data/table.def')],
    ['#include "twin.h"\n#include "ne.h"\n#include <time.h>\n#include <version>', {}],
    ['/* a */ #include /* b */ "a.h"\n#define S(include) #include "top.h"', each('src/a.h')],
    ['#include_next <a.h>\n#ifdef X_Y\n# include_next <top.h>\n', each('src/a.h', 'top.h')],
    ['#include "time.h"', each('src/time.h')],
  ])('%j', async (source, edges) => {
    const graph = await graphOf({
      'src/x.c': source,
      ...empty('src/a.h', 'other/a.h', 'top.h', 'include/lib/one.h', 'data/table.def'),
      ...empty('one/twin.h', 'two/twin.h', 'src/time.h', 'version'),
    });
    expect(graph['src/x.c'] ?? {}).toEqual(edges);
  });

  const files = {
    'src/x.c': '#include "t.h"\n#include <u.h>',
    'src/x.h': '#include "t.h"',
    'src/y.c': '#include "t.h"\n#include <u.h>',
    'src/deep/z.h': '#include <t.h>',
    ...empty('a b/t.h', 'a b/u.h', 'c/t.h', 'c/u.h', 'd/u.h'),
  };
  const database = (top) =>
    JSON.stringify([
      { directory: '/elsewhere', file: 'dep.c', command: 'cc -I.' },
      {
        directory: `${top}/build`,
        file: '../src/y.c',
        command: `cc -DS=\\"s\\" -I/usr/include -isystem '${top}/c' -I"../a b" -c ../src/y.c`,
      },
      {
        directory: top,
        file: `${top}/src/x.c`,
        arguments: ['cc', '-iquote', 'c', `-isystem${top}/d`, '-I', '.'],
      },
    ]);
  test.each([
    ['at the top', (top) => ({ 'compile_commands.json': `\uFEFF${database(top)}` })],
    ['in build/', (top) => ({ 'build/compile_commands.json': database(top) })],
    [
      'in a preset',
      (top) => ({ 'build.sh': '', 'out/debug/compile_commands.json': database(top) }),
    ],
    ['made elsewhere', () => ({ 'compile_commands.json': database('/old/place') })],
    [
      'behind a link',
      (top) => ({ 'compile_commands.json': { linkTo: 'x/db.json' }, 'x/db.json': database(top) }),
    ],
  ])('compile_commands.json is used %s', async (_, untracked) => {
    expect(await graphOf(files, { untracked })).toEqual({
      'src/x.c': each('c/t.h', 'd/u.h'),
      'src/x.h': each('c/t.h'),
      'src/y.c': each('a b/t.h', 'a b/u.h'),
      'src/deep/z.h': each('a b/t.h'),
    });
  });

  test.each([
    ['[{', 'JSON'],
    ['{}', 'expected array'],
    ['[{ "directory": "/", "command": "cc" }]', 'entry 1: file: '],
    ['[{ "directory": "/", "file": "x.c" }]', 'entry 1: it has neither'],
  ])('a database of %s is bad input', async (text, cause) => {
    const untracked = () => ({ 'build/compile_commands.json': text });
    await expect(graphOf(files, { untracked })).rejects.toMatchObject({
      code: 'bad_input',
      message: expect.stringMatching(`build/compile_commands.json: .*${cause}`),
      hint: 'Generate it again with your build tool, or delete it.',
    });
    expect(await graphOf(empty('x.py'), { untracked })).toEqual({});
  });
});
