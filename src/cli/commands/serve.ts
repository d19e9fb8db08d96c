import { once } from 'node:events';
import { availableParallelism } from 'node:os';

import { InvalidArgumentError, Option, type Command } from 'commander';

import type { Right } from '../../domain/access/caller.js';
import { count } from '../../domain/wording.js';
import { defineOnOptions } from '../define.js';
import { inspectOption } from '../inspecting.js';
import { allowOption, wholeNumber } from '../options.js';
import { printNotice } from '../output.js';
import { portOption, upTo } from '../ports.js';
import { parseOrigin } from '../root.js';
import { untilStopped } from '../stopping.js';

const DEFAULT_PORT = 7420;
/** What one plan gets by default, so that a plan is no slower for being served. */
const LEAST_SLOTS = 10;
const MAX_DRAIN_SECONDS = 86_400;

interface ServeFlags {
  port: number;
  host: string;
  url?: URL;
  slots?: number;
  allow?: Right[];
  action?: string;
  drainSeconds: number;
}

export function addServeCommands(program: Command): void {
  defineOnOptions<ServeFlags>(program, {
    usage: 'serve',
    description:
      'Host plans for other agents and programs, over A2A and MCP, until SIGTERM or Ctrl-C',
    example: 'agents serve --port 7420',
    options: [
      portOption(DEFAULT_PORT),
      new Option('--host <address>', 'the address to listen on')
        .argParser(address)
        .default('127.0.0.1'),
      new Option(
        '--url <url>',
        'where callers reach it, if by a name or through a proxy',
      ).argParser(parseOrigin),
      new Option(
        '--slots <n>',
        'leaves to run at once, in all plans; 10 or one a core unless set',
      ).argParser(wholeNumber(1)),
      allowOption("the server's own token"),
      new Option('--action <name>', 'the action of an A2A message that names none'),
      new Option('--drain-seconds <n>', 'how long running leaves may finish when it stops')
        .argParser(upTo(MAX_DRAIN_SECONDS))
        .default(25),
      inspectOption,
    ],
    async run({ runtime: place, output, flags }) {
      const { serve } = await import('../../server/serve.js');
      const { allow: rights = [], slots = Math.max(LEAST_SLOTS, availableParallelism()) } = flags;
      const notices = {
        drain: `Draining: running leaves get up to ${flags.drainSeconds} s. A second signal stops them.`,
        halt: 'Stopping its leaves. Finished work is kept.',
      };
      await untilStopped(notices, async ({ drain, halt }) => {
        const server = await serve({ ...flags, rights, slots }, place);
        const { url, token_source } = server;
        const started = {
          url,
          a2a: `${url}/.well-known/agent-card.json`,
          mcp: `${url}/mcp`,
          token_source,
        };
        output.result(started, ({ a2a, mcp }) =>
          [
            `Serving at ${url}`,
            `Viewer: ${url}/`,
            `A2A card: ${a2a}`,
            `MCP: ${mcp}`,
            `Token: in ${token_source}`,
          ].join('\n'),
        );
        if (!/^(127\.|::1$|localhost$)/.test(flags.host) && flags.url?.protocol !== 'https:')
          printNotice(
            'Tokens reach it unencrypted. Put a TLS proxy before it, and give that as --url.',
          );
        const resumed = await server.resumed;
        if (resumed.length > 0) printNotice(`Resumed ${count(resumed.length, 'unfinished plan')}.`);
        if (!drain.aborted) await once(drain, 'abort');
        await server.stop({ seconds: flags.drainSeconds, signal: halt });
      });
    },
  });

  defineOnOptions<{ allow?: Right[] }>(program, {
    usage: 'mcp',
    description:
      "Offer plans to an editor's coding agent, as an MCP server on standard input and output",
    example: 'agents mcp --allow commands,paths',
    options: [allowOption('the client')],
    async run({ runtime: place, flags }) {
      const { serveOnStdio } = await import('../../server/mcp/stdio.js');
      await serveOnStdio(flags.allow ?? [], place);
    },
  });
}

/** An empty one would mean every address. */
function address(text: string): string {
  if (text.trim() !== '') return text.replace(/^\[(.*)\]$/, '$1');
  throw new InvalidArgumentError('It has to be an address or a name, such as 0.0.0.0.');
}
