import { Option, type Command } from 'commander';

import { count } from '../../domain/wording.js';
import type { NodeEvent } from '../../index.js';
import { define } from '../define.js';
import { wholeNumber } from '../options.js';
import { printNotice } from '../output.js';
import { untilStopped } from '../stopping.js';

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
      const notices = {
        drain: 'Draining: it finishes its jobs and takes no more. A second signal hands them back.',
        halt: 'Handing its jobs back.',
      };
      await untilStopped(notices, async ({ drain, halt }) => {
        const observer = (event: NodeEvent): void => printNotice(lineFor(event));
        output.result(
          await runtime.nodes.run({ slots, signal: drain, halt, observer }),
          ({ name, jobs }) => `Node ${name} has left, after ${count(jobs, 'job')}.`,
        );
      });
    },
  });
}

function lineFor(event: NodeEvent): string {
  return event.type === 'LISTENING'
    ? `Node ${event.name} listens at ${event.servers}, with ${count(event.slots, 'slot')}.`
    : `Plan ${event.plan_id}  ${event.job}  ${event.end}  ${(event.duration_ms / 1000).toFixed(1)} s`;
}
