// A small MCP server that misbehaves on request. As a program it serves stdio.
import { spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';

import { Server } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';

const tool = (name, more) => ({ name, inputSchema: { type: 'object' }, ...more });
const text = (text) => ({ content: [{ type: 'text', text }] });

/** `paging` is `loop`, `endless`, or has an empty cursor: `blankFirst` or `blankLast`. With `listed`, it has those tools alone. */
export function smallServer({ paging, listed } = {}) {
  const server = new Server(
    { name: 'small', version: '1' },
    { capabilities: { tools: { listChanged: true } } },
  );
  const calls = {
    answer: (result) => result,
    hang: () => new Promise(() => {}),
    flood: () => text('x'.repeat(33 * 2 ** 20)),
    async grow() {
      tools.push(tool('grown'));
      await server.sendToolListChanged();
      return text('grown');
    },
    die() {
      process.stderr.write('out of luck\n', () => process.exit(3));
      return new Promise(() => {});
    },
    fork() {
      const child = spawn('sleep', ['60'], { stdio: 'ignore' });
      return text(`${process.pid} ${child.pid}`);
    },
  };
  const tools = listed ?? Object.keys(calls).map((name) => tool(name));
  server.setRequestHandler('tools/list', ({ params }) => {
    const cursor = params?.cursor;
    if (paging === 'blankFirst' && cursor === undefined) return { tools: [], nextCursor: '' };
    if (paging === 'blankLast' && cursor === '') throw new Error('That is no cursor.');
    const at = Number(cursor ?? 0);
    const afterLast = { loop: '0', blankLast: '', endless: String(at + 2) }[paging];
    const nextCursor = at + 2 < tools.length ? String(at + 2) : afterLast;
    return { tools: tools.slice(at, at + 2), nextCursor };
  });
  server.setRequestHandler('tools/call', ({ params }) =>
    (calls[params.name] ?? (() => text(params.name)))(params.arguments),
  );
  return server;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const options = JSON.parse(process.argv[2]);
  console.log('a log line\n{"level":"info"}');
  serveStdio(() => smallServer(options), { legacy: options.legacy });
}
