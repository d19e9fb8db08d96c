// Runs a protocol's own suite against a real server:
//   npm run conformance -- mcp            on Node 24
//   npm run conformance -- a2a FOLDER     with the compatibility kit in FOLDER, and its Python on the PATH
// Neither suite can send a token, so a proxy on the loopback adds it.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { buffer } from 'node:stream/consumers';

import { Bench } from '../bench/support/bench.js';
import { serveScratch } from '../bench/support/served.js';

const MCP_SUITE = '@modelcontextprotocol/conformance@0.1.16';
/** The others need sessions or logging, or call what only the suite's sample server has. */
const MCP_SCENARIOS = [
  'server-initialize',
  'ping',
  'tools-list',
  'resources-list',
  'dns-rebinding-protection',
];

/** The kit says by a message's id what kind of task it needs. */
function partsFor({ messageId, taskId }) {
  const data = (value) => [{ data: value }];
  if (messageId.startsWith('tck-message-response')) return data({ operation: 'action.list' });
  if (messageId.startsWith('tck-input-required'))
    return data(taskId ? { operation: 'plan.show' } : { operation: 'plan.create', goal: 'Wait' });
  if (messageId.startsWith('test-resubscribe')) return data({ goal: 'Take long', action: 'slow' });
  return taskId ? [{ text: 'execute' }] : undefined;
}

function rewritten(bytes) {
  try {
    const body = JSON.parse(bytes);
    const { message } = body.params ?? body;
    message.parts = partsFor(message) ?? message.parts;
    // The kit sends one id in many cases, and each wants a task of its own.
    message.messageId &&= `${message.messageId}-${randomUUID()}`;
    return JSON.stringify(body);
  } catch {
    return bytes;
  }
}

const run = async (program, args, options) =>
  (await once(spawn(program, args, { stdio: 'inherit', ...options }), 'exit'))[0];

const SUITES = {
  async mcp(url) {
    const codes = [];
    for (const scenario of MCP_SCENARIOS)
      codes.push(
        await run('npx', [
          '--yes',
          MCP_SUITE,
          'server',
          '--url',
          `${url}/mcp`,
          '--scenario',
          scenario,
        ]),
      );
    return Math.max(...codes);
  },
  a2a(url, cwd) {
    const options = [`--sut-host=${url}`, '--transport=jsonrpc,http_json', '-q', '--tb=short'];
    return run('python3', ['-m', 'pytest', 'tests/compatibility', ...options], { cwd });
  },
};

const [name, folder] = process.argv.slice(2);
if (name !== 'mcp' && !(name === 'a2a' && folder)) {
  console.error('Usage: npm run conformance -- mcp | a2a FOLDER');
  process.exit(2);
}
const bench = new Bench();
const server = await serveScratch(bench, {
  files: 1,
  actions: { edit: 'echo edited >> {file}', slow: 'sleep 4; echo edited >> {file}' },
  args: ['--action', 'edit'],
});
const proxy = createServer(async (incoming, outgoing) => {
  const body = rewritten(await buffer(incoming));
  const headers = { ...incoming.headers, authorization: `Bearer ${server.token}` };
  if (body.length > 0) headers['content-length'] = Buffer.byteLength(body);
  const onward = request(
    server.url + incoming.url,
    { method: incoming.method, headers },
    (answer) => answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers)),
  );
  outgoing.on('close', () => onward.destroy());
  onward.on('error', () => outgoing.destroy()).end(body);
});
await once(proxy.listen(0, '127.0.0.1'), 'listening');
try {
  process.exitCode = await SUITES[name](`http://127.0.0.1:${proxy.address().port}`, folder);
} finally {
  proxy.close().closeAllConnections();
  await server.stop();
  bench.close();
}
