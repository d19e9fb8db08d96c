import type { Command } from 'commander';

import type { Finding } from '../../index.js';
import { define } from '../define.js';
import { indent, printable, type Paint } from '../text/paint.js';

const COLOURS = { ok: 'green', warning: 'yellow', failed: 'red' } as const;

export function addProjectCommands(program: Command): void {
  define(program, {
    usage: 'init',
    description: 'Write a starting .cleveragents/config.toml. Plans also run without one',
    example: 'agents init',
    async run({ runtime, output }) {
      output.result(await runtime.config.init(), ({ path, created }) =>
        printable(`${created ? 'Wrote' : 'Kept the existing'} ${path}\nNext: agents run --help`),
      );
    },
  });

  define(program, {
    usage: 'doctor',
    description: 'Check that this machine and this repository can run plans',
    example: 'agents doctor',
    async run({ runtime, output }) {
      const findings = await runtime.doctor();
      output.result(findings, (_, paint) =>
        findings.map((found) => findingText(found, paint)).join('\n'),
      );
      if (findings.some(({ status }) => status === 'failed')) process.exitCode = 1;
    },
  });
}

function findingText({ name, status, detail, hint }: Finding, paint: Paint): string {
  const line = `${paint(COLOURS[status], status.padEnd(8))}${name}: ${printable(detail)}`;
  return hint ? `${line}\n${indent(printable(hint), ' '.repeat(8))}` : line;
}
