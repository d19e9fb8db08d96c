import { Option, type Command } from 'commander';

import { exitCodes } from '../../domain/problem.js';
import { count } from '../../domain/wording.js';
import type { NodeEvent } from '../../index.js';
import { define } from '../define.js';
import { wholeNumber } from '../options.js';
import { printNotice } from '../output.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

export function addNodeCommand(program: Command): void {
  define<[], { slots?: number }>(program, {
    usage: 'node',
    description: 'Work for the plans of the cluster at NATS_URL, until SIGTERM or Ctrl-C',
    example: 'agents node --slots 8',
    options: [
      new Option('--slots <n>', 'attempts to run at once; one a core unless set').argParser(
        wholeNumber(1),
      ),
    ],
    async run({ runtime, output, flags: { slots } }) {
      const [drain, halt] = [new AbortController(), new AbortController()];
      const onSignal = (): void => {
        if (halt.signal.aborted) process.exit(exitCodes.interrupted);
        const isFirst = !drain.signal.aborted;
        printNotice(
          isFirst
            ? 'Draining: it finishes its jobs and takes no more. A second signal hands them back.'
            : 'Handing its jobs back.',
        );
        (isFirst ? drain : halt).abort();
      };
      for (const name of SIGNALS) process.on(name, onSignal);
      try {
        const observer = (event: NodeEvent): void => printNotice(lineFor(event));
        const controls = { signal: drain.signal, halt: halt.signal, observer };
        const result = await runtime.nodes.run({ slots, ...controls });
        output.result(
          result,
          ({ name, jobs }) => `Node ${name} has left, after ${count(jobs, 'job')}.`,
        );
      } finally {
        for (const name of SIGNALS) process.off(name, onSignal);
      }
    },
  });
}

function lineFor(event: NodeEvent): string {
  return event.type === 'LISTENING'
    ? `Node ${event.name} listens at ${event.servers}, with ${count(event.slots, 'slot')}.`
    : `Plan ${event.plan_id}  ${event.job}  ${event.end}  ${(event.duration_ms / 1000).toFixed(1)} s`;
}
