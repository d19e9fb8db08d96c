import { z } from 'zod';

import { text } from './fields.js';

const DEFAULT_ATTEMPTS = 3;

export interface CommandWorker {
  kind: 'command';
  run: string;
}
export interface ModelWorker {
  kind: 'model';
  model: string;
  attempts: number;
}
export interface AgentWorker {
  kind: 'agent';
  agent: string;
  attempts: number;
}
export type WorkerSettings = CommandWorker | ModelWorker | AgentWorker;

/** The key that says what each kind of worker runs. */
const KEYS = { command: 'run', model: 'model', agent: 'agent' } as const;
const kindSchema = z.enum(['command', 'model', 'agent']);

export const workerSchema = z
  .strictObject({
    kind: kindSchema.optional().describe('What does the work. The next three keys imply it.'),
    run: text
      .optional()
      .describe('A shell command. Placeholders such as `{file}` stand for the leaf’s paths.'),
    model: text.optional().describe('A name from `[models]`, or `anthropic/…` or `openai/…`.'),
    agent: text.optional().describe('An outside agent: a preset, or a name from `[agents]`.'),
    attempts: z
      .int()
      .min(1)
      .max(20)
      .optional()
      .describe(`Tries that a model or an agent gets at one leaf: ${DEFAULT_ATTEMPTS} unless set.`),
  })
  .transform((worker, context): WorkerSettings => {
    const refuse = (key: string, message: string): never => {
      context.addIssue({ code: 'custom', path: [key], message });
      return z.NEVER;
    };
    const given = kindSchema.options.filter((kind) => worker[KEYS[kind]] !== undefined);
    const { kind = given[0] ?? 'command', attempts = DEFAULT_ATTEMPTS } = worker;
    const [name, stray] = [worker[KEYS[kind]], given.find((other) => other !== kind)];
    if (name === undefined) return refuse(KEYS[kind], `a worker of kind "${kind}" needs it`);
    if (stray) return refuse(KEYS[stray], `a worker of kind "${kind}" takes none`);
    if (kind === 'model') return { kind, model: name, attempts };
    if (kind === 'agent') return { kind, agent: name, attempts };
    return worker.attempts === undefined
      ? { kind, run: name }
      : refuse('attempts', 'a command learns nothing from a failure, so it runs once');
  });

/** What reports call it. */
export function workerName(worker: WorkerSettings): string {
  if (worker.kind === 'command') return worker.run;
  return worker.kind === 'model' ? `model ${worker.model}` : `agent ${worker.agent}`;
}

export function commandsAmong(workers: readonly WorkerSettings[]): string[] {
  return workers.flatMap((worker) => (worker.kind === 'command' ? worker.run : []));
}

export function modelsAmong(workers: readonly WorkerSettings[]): string[] {
  return workers.flatMap((worker) => (worker.kind === 'model' ? worker.model : []));
}

/** Whether a model or an outside agent is among them. */
export function hasAgents(workers: readonly WorkerSettings[]): boolean {
  return workers.some(({ kind }) => kind !== 'command');
}
