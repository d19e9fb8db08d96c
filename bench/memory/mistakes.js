// Faulty programs, by tool and by mistake. Two programs have one label if the same kind of change
// mends them, whether or not their tool words the errors alike. The labels are model-labelled.

export const MISTAKES = {
  tsc: {
    'a name is not imported': [
      'export const text = readFileSync("a");',
      'export function load(id: string) { return fetchUser(id); }',
      'export let queue: JobQueue | undefined;',
    ],
    'a parameter has no type': [
      'export function add(left, right: number) { return left + right; }',
      'export const greet = (person) => `hi ${person}`;',
      'export function draw({ width }) { return width; }',
    ],
    'a value may be null': [
      'export const size = (name: string | null) => name.length;',
      'export const first = (rows?: number[]) => rows.length;',
      'export const next = new Map<string, number>().get("a") + 1;',
    ],
    'an argument has the wrong type': [
      'export const root = Math.sqrt("4");',
      'function wait(ms: number[]) {}\nwait(true);',
      'export const port = parseInt(8080);',
    ],
    'a property is unknown': [
      'const user = { name: "a" };\nexport const mail = user.email;',
      'interface Order { total: number }\nexport const of = (order: Order) => order.currency;',
      'const box = { length: 1 };\nexport const size = box.lenght;',
    ],
    'an await is missing': [
      'async function load() { return { id: 1 }; }\nexport const id = load().id;',
      'async function count() { return 1; }\nexport const total: number = count();',
      'async function title() { return "a"; }\nexport const upper = title().toUpperCase();',
    ],
    'a module is not found': [
      'import pad from "left-pad";\npad();',
      'import { sum } from "./helpers.js";\nsum();',
      'export * from "@scope/missing";',
    ],
    'a caught error is unknown': [
      'try {} catch (error) { error.message; }',
      'try {} catch (failure) { failure.code; }',
      'export function run() { try {} catch (e) { return e.stack; } }',
    ],
    'the count of arguments is wrong': [
      'function move(x: number, y: number) {}\nmove(1);',
      'function stop() {}\nstop("now");',
      'class Point { constructor(x: number, y?: number) {} }\nnew Point();',
    ],
    'a required property is left out': [
      'interface User { id: number; name: string }\nexport const user: User = { id: 1 };',
      'type Size = { w: number; h: number; d: number };\nexport const size: Size = { w: 1 };',
      'function send(mail: { to: string; body: string }) {}\nsend({ to: "a" });',
    ],
  },
  gcc: {
    'a header is not included': [
      'int main(void) { return strlen("a"); }',
      'int main(void) { uint32_t total = 0; return total; }',
      'int main(void) { printf("a"); return 0; }',
    ],
    'a variable is not declared': [
      'int main(void) { return count; }',
      'void fill(int *row) { for (i = 0; i < 3; i++) row[i] = 0; }',
      'int twice(int value) { return 2 * valeu; }',
    ],
    'a semicolon is missing': [
      'int main(void) { int a = 1 return a; }',
      'int one(void) { return 1 }',
      'void go(void); void run(void) { go() go(); }',
    ],
    'a pointer is used with a dot': [
      'struct node { int key; }; int of(struct node *item) { return item.key; }',
      'struct buf { char *data; }; char *raw(struct buf *b) { return b.data; }',
      'typedef struct { long id; } user; void reset(user *self) { self.id = 0; }',
    ],
    'a declaration disagrees': [
      'int size(char *s); long size(char *s) { return 0; }',
      'void put(int v); void put(int v, int w) {}',
      'extern int limit; double limit;',
    ],
    'a function is not linked': [
      'int helper(void); int main(void) { return helper(); }',
      '#include <math.h>\nint main(int n, char **v) { return cos(n); }',
      'extern int table_size; int main(void) { return table_size; }',
    ],
    'a pointer has the wrong type': [
      'void take(long *p); void give(int *p) { take(p); }',
      'char *name(int *raw) { return raw; }',
      'struct a; struct b; void set(struct a *x) { struct b *y = x; }',
    ],
  },
  rustc: {
    'a value is used after its move': [
      'fn main() { let name = String::new(); let other = name; println!("{name}{other}"); }',
      'fn eat(_: Vec<u8>) {} fn main() { let bytes = vec![1]; eat(bytes); eat(bytes); }',
      'fn main() { let rows = vec![1]; for _ in rows {} rows.len(); }',
    ],
    'a binding is not mut': [
      'fn main() { let total = 0; total += 1; println!("{total}"); }',
      'fn main() { let list = Vec::new(); list.push(1); }',
      "fn grow(text: String) { text.push('a'); } fn main() {}",
    ],
    'two borrows overlap': [
      'fn main() { let mut v = vec![1]; let a = &v[0]; v.push(2); println!("{a}"); }',
      'fn main() { let mut s = String::new(); let a = &mut s; let b = &mut s; a.push_str(b); }',
      'fn main() { let mut jobs = vec![1]; for j in &jobs { jobs.push(*j); } }',
    ],
    'a lifetime is missing': [
      'struct Token { text: &str } fn main() {}',
      'fn longer(a: &str, b: &str) -> &str { a } fn main() {}',
      'fn first() -> &[u8] { &[] } fn main() {}',
    ],
    'a derive is missing': [
      'struct Point; fn main() { println!("{:?}", Point); }',
      'enum Mode { On } fn main() { println!("{:?}", Mode::On); }',
      'struct Id(u8); fn main() { let _ = Id(1) == Id(2); }',
    ],
    'a type is not imported': [
      'fn main() { let _ = HashMap::<u8, u8>::new(); }',
      'fn main() { let _ = Arc::new(1); }',
      'fn open(_: PathBuf) {} fn main() {}',
    ],
    'a match leaves a case out': [
      'fn main() { match Some(1) { Some(_) => {} } }',
      'enum Op { Add, Sub } fn run(op: Op) { match op { Op::Add => {} } } fn main() {}',
      'fn sign(n: u8) -> u8 { match n { 0 => 0 } } fn main() {}',
    ],
    'the types differ': [
      'fn main() { let _: String = "a"; }',
      'fn count() -> u32 { 1usize } fn main() {}',
      'fn wait(_: u64) {} fn main() { wait(1.5); }',
    ],
  },
  'rustc --test': {
    'None is unwrapped': [
      '#[test] fn finds() { None::<u8>.unwrap(); }',
      '#[test] fn pops() { Vec::<u8>::new().pop().unwrap(); }',
      '#[test] fn splits() { "a".split_once(\'=\').unwrap(); }',
    ],
    'an index is past the end': [
      '#[test] fn last() { let v = vec![1, 2]; let _ = v[2]; }',
      '#[test] fn head() { let v: Vec<u8> = vec![]; let _ = v[0]; }',
      '#[test] fn cuts() { let v = vec![1]; let _ = &v[..4]; }',
    ],
  },
  javac: {
    'a class is not imported': [
      'class Main { List<String> names; }',
      'class Main { Object now() { return new Date(); } }',
      'class Main { void read(Path file) {} }',
    ],
    'a method is unknown': [
      'class Main { int of(String text) { return text.size(); } }',
      'class Main { void run() { launch(1); } }',
      'class Main { void add(StringBuilder out) { out.push("a"); } }',
    ],
    'a checked exception is not handled': [
      'class Main { void nap() { Thread.sleep(1); } }',
      'class Main { void open() { new java.io.FileReader("a"); } }',
      'class Main { void load() { Class.forName("A"); } }',
    ],
    'the types differ': [
      'class Main { int count = "1"; }',
      'class Main { int half(double value) { return value / 2; } }',
      'class Main { String name(Object raw) { return raw; } }',
    ],
    'static code uses an instance': [
      'class Main { int count; static int get() { return count; } }',
      'class Main { void run() {} static void start() { run(); } }',
      'class Main { static Object self() { return this; } }',
    ],
    'an abstract method is left out': [
      'class Main implements Runnable {}',
      'class Main implements Comparable<Main> {}',
      'abstract class Shape { abstract double area(); } class Main extends Shape {}',
    ],
    'a package is missing': [
      'import javax.xml.bind.JAXB; class Main {}',
      'import org.junit.Test; class Main {}',
      'import com.acme.billing.*; class Main {}',
    ],
  },
  python: {
    'bytes are mixed with text': [
      '"a" + b"b"',
      'b"a,b".split(",")',
      'import hashlib\nhashlib.md5("a")',
    ],
    'a method of Python 2 is gone': ['{}.iteritems()', '{"a": 1}.has_key("a")', 'iter([1]).next()'],
    'a name is not imported': [
      'os.getcwd()',
      'def run():\n  return defaultdict(list)\nrun()',
      'json.dumps(1)',
    ],
    'a module is not found': [
      'import urllib2',
      'from ConfigParser import ConfigParser',
      'import acme.billing',
    ],
    'a value is None': [
      'import re\nre.match("a", "b").group(0)',
      '{}.get("a")[0]',
      '[2, 1].sort().pop()',
    ],
    'an argument is left out': [
      'def move(x, y): pass\nmove(1)',
      'class User:\n  def __init__(self, name, mail): pass\nUser()',
      'def send(*, to): pass\nsend()',
    ],
    'a view is used as a list': [
      '{"a": 1}.keys()[0]',
      'map(str, [1])[0]',
      'len(filter(None, [1]))',
    ],
    'a key is missing': ['{}["name"]', 'config = {"a": 1}\nconfig["port"]', '"{user}".format()'],
  },
  pytest: {
    'a fixture is unknown': [
      'def test_saves(db): pass',
      'def test_gets(client): pass',
      'def test_mocks(mocker): pass',
    ],
    'nothing is raised': [
      'import pytest\ndef test_refuses():\n  with pytest.raises(ValueError): int("1")',
      'import pytest\ndef test_lacks():\n  with pytest.raises(KeyError): {}.get(1)',
      'import pytest\ndef test_divides():\n  pytest.raises(ZeroDivisionError, lambda: 0 / 1)',
    ],
    'floats are compared exactly': [
      'def test_adds(): assert 0.1 + 0.2 == 0.3',
      'def test_scales(): assert 1.1 * 3 == 3.3',
      'def test_sums(): assert sum([0.1] * 10) == 1.0',
    ],
  },
  node: {
    'a module uses CommonJS': [
      'require("node:fs");',
      'module.exports = {};',
      'console.log(__dirname);',
    ],
    'a value is undefined': ['({}).user.name;', '[][0].map(String);', 'const { id } = [][0];'],
    'a constant is assigned': [
      'const n = 1; n++;',
      'for (const i = 0; i < 2; i++);',
      'const list = []; list = [1];',
    ],
    'a binding is used too early': [
      'total; let total;',
      'new Parser(); class Parser {}',
      'run(); const run = () => {};',
    ],
    'a class is called without new': [
      'class Queue {} Queue();',
      'Map();',
      'class Base {} function Sub() { Base.call(this); } new Sub();',
    ],
    'an export is missing': [
      'import { exist } from "node:fs";',
      'import { joinAll } from "node:path";',
      'import { wait } from "node:timers";',
    ],
    'a module is not found': [
      'import "./helpers";',
      'import "left-pad";',
      'await import("./config.js");',
    ],
  },
  'node --test': {
    'objects are compared by identity': [
      'assert.equal({ a: 1 }, { a: 1 })',
      'assert.equal([1], [1])',
      'assert.equal(new Date(0), new Date(0))',
    ],
    'nothing is thrown': [
      'assert.throws(() => 1)',
      'assert.throws(() => JSON.parse("1"), SyntaxError)',
      'assert.rejects(async () => 1)',
    ],
  },
};
