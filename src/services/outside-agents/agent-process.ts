import { PassThrough, Readable, Writable } from 'node:stream';

import { ndJsonStream, type Stream } from '@agentclientprotocol/sdk';

import { shellWord } from '../../domain/wording.js';
import type { CommandRun, EnclosedPlace, Shell } from '../shell/shell.js';
import type { Installation } from './installation.js';

const MAX_UNREAD_MIB = 64;
const KEPT_FIRST_BYTES = 2000;
const CARRIER = 'CLEVERAGENTS_FOR_AGENT_';

export interface Launch extends Installation {
  place: EnclosedPlace;
  home: string;
  variables: Record<string, string>;
}

export interface AgentProcess {
  stream: Stream;
  /** Resolves once all of its processes have ended. The output has what was not the protocol. */
  ended: Promise<CommandRun>;
  stop: () => void;
}

/** Starts an agent in the sandbox of its place, with the network. */
export function startProcess(shell: Shell, launch: Launch): AgentProcess {
  const [input, answers, stopping] = [new PassThrough(), new PassThrough(), new AbortController()];
  let [first, flooded] = ['', ''];
  const onAnswer = (data: Buffer): void => {
    if (first.length < KEPT_FIRST_BYTES) first += data.subarray(0, KEPT_FIRST_BYTES).toString();
    if (answers.writableLength < MAX_UNREAD_MIB * 2 ** 20) return void answers.write(data);
    flooded = `\nIt was stopped, with over ${MAX_UNREAD_MIB} MiB of its output unread.`;
    stopping.abort();
  };
  // A reader that gives up destroys the stream, and reports the cause by itself.
  for (const stream of [input, answers]) stream.on('error', () => undefined);
  const { line, place } = withVariables(launch);
  const needs = { readable: launch.readable, writable: [launch.home], network: true };
  const ended = shell
    .converse(line, { place, ...needs, signal: stopping.signal, talk: { input, onAnswer } })
    .then((run) => {
      // The shell's word for our own signal would read as the cause of a failure.
      const stray = first.split('\n').filter((one) => /^[^{]/.test(one) && one !== 'Terminated');
      return { ...run, output: [...stray, run.output].join('\n') + flooded };
    })
    .finally(() => {
      input.unpipe().resume();
      answers.end();
    });
  const readable = Readable.toWeb(answers) as ReadableStream<Uint8Array>;
  const stream = ndJsonStream(Writable.toWeb(input), readable);
  return { stream, ended, stop: () => stopping.abort() };
}

/**
 * The values travel under other names. They are then in no command line, which any user can read,
 * they do not steer the programs that start the sandbox, and they are set after its own.
 */
function withVariables({ place, home, variables, words }: Launch): {
  line: string;
  place: EnclosedPlace;
} {
  const entries = Object.entries({ ...variables, HOME: home });
  const carried = Object.fromEntries(entries.map(([name, value]) => [CARRIER + name, value]));
  const exported = entries.map(([name]) => `${name}="$${CARRIER}${name}"`).join(' ');
  const unset = Object.keys(carried).join(' ');
  return {
    line: `export ${exported}; unset ${unset}; exec ${words.map(shellWord).join(' ')}`,
    place: { ...place, variables: { ...place.variables, ...carried } },
  };
}
