// What a guest that has been taken over could send. None of this needs QEMU.
import * as fs from 'node:fs';
import { join } from 'node:path';
import { Duplex } from 'node:stream';

import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';

import { Channel, pack } from '#dist/services/vm/channel.js';
import { GuestAgent } from '#dist/services/vm/guest-agent.js';
import { HostTree } from '#dist/services/vm/host-tree.js';
import { parseListing } from '#dist/services/vm/listing.js';
import { Mirror } from '#dist/services/vm/mirror.js';

import { collect, scratchFolder } from '../support/project.js';

function frame(id, kind, body = '', length = body.length) {
  const header = Buffer.alloc(9, kind);
  header.writeUInt32BE(length);
  header.writeUInt32BE(id, 4);
  return Buffer.concat([header, Buffer.from(body, 'latin1')]);
}

/** A guest that answers each call with the frames that `answer` makes. */
function guestThat(answer, timeoutMs = 60_000) {
  const [kinds, givenUp] = [[], []];
  const stream = new Duplex({
    read() {},
    write(call, _, done) {
      kinds.push(call.toString('latin1', 8, 9));
      const frames = answer(call.readUInt32BE(4), kinds.at(-1), kinds.length);
      setImmediate(() => frames.forEach((one) => stream.push(one)));
      done();
    },
  });
  const channel = new Channel(stream, (cause) => givenUp.push(cause), timeoutMs);
  return Object.assign(new GuestAgent(channel), { kinds, givenUp });
}

const run = (guest, signal) => guest.execute({ script: ':', signal, onOutput() {} });
const read = (guest) => collect(guest.read([{ path: 'a', offset: 0, length: 2 }]));
const listing = (...entries) =>
  entries
    .map(
      ([kind, path, target = '', size = 1, stamp = 1]) =>
        `${kind} 644 ${size} ${stamp}\0${path}\0${target}\0`,
    )
    .join('');

describe('a guest is given up', () => {
  test.each([
    ['a frame over the limit', run, (id) => frame(id, 'O', '', 2 ** 31)],
    ['an answer to no call', run, (id) => frame(id + 1, 'A', '0')],
    ['a frame of no kind', run, (id) => frame(id, 'Z')],
    ['an exit code that is none', run, (id) => frame(id, 'A', '-1')],
    ['more of a file than was asked for', read, (id) => frame(id, 'A', pack(['abc']))],
    ['a part that is cut short', read, (id) => frame(id, 'A', 'a')],
  ])('for %s', async (_, ask, answer) => {
    const guest = guestThat((id) => [answer(id)]);
    await expect(ask(guest)).rejects.toThrow('The VM was lost: it sent what');
    await expect(guest.wake()).rejects.toThrow('The VM was lost');
    expect(guest.givenUp).toHaveLength(1);
  });

  test('after three tries of a call that is safe to repeat, and a command is sent once', async () => {
    const silent = guestThat(() => [], 1);
    await expect(silent.wake()).rejects.toThrow('did not answer');
    expect(silent.kinds).toEqual(['T', 'T', 'T']);

    const deaf = guestThat(() => [], 1);
    await expect(run(deaf)).rejects.toThrow('did not answer');
    expect(deaf.kinds.filter((kind) => kind === 'X')).toHaveLength(1);
  });

  test('if a command does not stop', async () => {
    const stop = new AbortController();
    const guest = guestThat((id, kind) => (kind === 'X' ? [] : [frame(id, 'A')]), 5);
    const running = run(guest, stop.signal);
    stop.abort();
    await expect(running).rejects.toThrow('would not stop');
  });
});

test("a guest's words reach a message as one short line", async () => {
  const guest = guestThat((id) => [frame(id, 'F', `\x1b[2J\n${'a'.repeat(1000)}`)]);
  await expect(guest.wake()).rejects.toThrow(/^The VM failed: \[2J a{295}….$/);
});

test.each([
  ['leads out', listing(['f', '../a'])],
  ['is absolute', listing(['f', '/a'])],
  ['is in .git', listing(['d', '.Git'], ['f', '.Git/config'])],
  ['is under a link', listing(['l', 'a', '..'], ['f', 'a/b'])],
  ['has no folder', listing(['f', 'a/b'])],
  ['is there twice', listing(['d', 'a'], ['l', 'a', '..'])],
  ['is too long', listing(['f', 'a'.repeat(5000)])],
  ['is a device', listing(['c', 'a'])],
  ['is cut short', listing(['f', 'a']).slice(0, -1)],
])('a list is refused if a path %s', async (_, text) => {
  const guest = guestThat((id) => [frame(id, 'O', text), frame(id, 'A', '0')]);
  await expect(guest.list('/')).rejects.toThrow('no usable list');
});

/** A mirror whose guest lists whatever `next` holds, and has an `x` for every part of a file. */
function mirrorOfLiar() {
  const liar = {
    next: [],
    write: async (writes) => void [...writes],
    list: async () => liar.next,
    async *read(parts) {
      for (const { length } of parts) yield Buffer.alloc(length, 'x');
    },
  };
  return [new Mirror(liar, 1000), liar];
}

test('no series of lists writes outside the workspace or into .git', async () => {
  const scratch = scratchFolder();
  const [workspace, decoy] = ['workspace', 'decoy'].map((name) => join(scratch, name));
  const guarded = [decoy, join(workspace, '.git')];
  for (const folder of guarded) {
    fs.mkdirSync(folder, { recursive: true });
    fs.writeFileSync(join(folder, 'a'), 'kept');
  }
  const look = () =>
    guarded.map((folder) => [
      fs.statSync(folder).mode,
      fs.readdirSync(folder),
      fs.readFileSync(join(folder, 'a'), 'utf8'),
    ]);
  const before = look();
  const target = fc.constantFrom(decoy, `${decoy}/a`, '.git', '../.git/a');
  const leaf = (path) =>
    fc.oneof(
      fc.constant([]),
      fc.constant([['f', path]]),
      target.map((to) => [['l', path, to]]),
    );
  const node = (path) =>
    fc.oneof(
      leaf(path),
      leaf(`${path}/a`).map((inside) => [['d', path], ...inside]),
    );
  const [mirror, liar] = mirrorOfLiar();
  const tree = new HostTree(workspace);
  let stamp = 0;
  const property = fc.asyncProperty(node('a'), node('b'), async (...parts) => {
    await mirror.send(tree);
    const entries = parts.flat().map(([kind, path, to]) => [kind, path, to, 1, ++stamp]);
    liar.next = parseListing(Buffer.from(listing(...entries)));
    await mirror.fetch(tree);
    expect([...(await tree.scan()).keys()].sort()).toEqual(entries.map(([, path]) => path).sort());
    expect(look()).toEqual(before);
  });
  await fc.assert(property, { seed: 12, numRuns: 60 });
});

test('no more comes back than the disk of the guest could hold', async () => {
  const [[mirror, liar], workspace] = [mirrorOfLiar(), scratchFolder()];
  await mirror.send(new HostTree(workspace));
  liar.next = parseListing(Buffer.from(listing(['f', 'sparse', '', 10 ** 14])));
  await expect(mirror.fetch(new HostTree(workspace))).rejects.toThrow('larger than the disk');
  expect(fs.readdirSync(workspace)).toEqual([]);

  const leave = async (...names) => {
    await mirror.send(new HostTree(workspace));
    liar.next = parseListing(Buffer.from(listing(...names.map((name) => ['f', name, '', 600]))));
    await mirror.fetch(new HostTree(workspace));
  };
  await leave('first');
  await expect(leave('first', 'second')).rejects.toThrow('larger than the disk');
});

test('a young file that changes and keeps its times is known to have changed', () => {
  const workspace = scratchFolder();
  const tree = new HostTree(workspace);
  fs.writeFileSync(join(workspace, 'a'), 'a');
  const clock = vi.spyOn(Date, 'now').mockReturnValue(fs.statSync(join(workspace, 'a')).ctimeMs);
  const before = tree.entry('a');
  clock.mockRestore();
  const later = { ...before, digest: undefined };
  expect(tree.hasChanged('a', before, later)).toBe(false);
  fs.writeFileSync(join(workspace, 'a'), 'b');
  expect(tree.hasChanged('a', before, later)).toBe(true);
});
