// Runs a command in a network that has a loopback and nothing else. One port of the test's own
// loopback is carried into it, through a Unix socket.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import { fileURLToPath } from 'node:url';

const SELF = fileURLToPath(import.meta.url);
const ignore = () => {};

async function forward(from, to) {
  const server = createServer((socket) => pipeline(socket, connect(to), socket, ignore));
  await once(server.listen(from), 'listening');
  return server.unref();
}

/** Resolves to the arguments for `bwrap` that go before the command. */
export async function loopbackOnly(port, path) {
  await forward({ path }, { port, host: '127.0.0.1' });
  const isolation = ['--unshare-net', '--die-with-parent', '--dev-bind', '/', '/'];
  return [...isolation, process.execPath, SELF, port, path];
}

if (process.argv[1] === SELF) {
  const [port, path, program, ...args] = process.argv.slice(2);
  await forward({ port, host: '127.0.0.1' }, { path });
  spawn(program, args, { stdio: 'inherit' }).on('exit', (code) => process.exit(code ?? 1));
}
