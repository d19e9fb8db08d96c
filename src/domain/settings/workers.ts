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
export interface FunctionWorker {
  kind: 'function';
  function: string;
}
export type WorkerSettings = CommandWorker | ModelWorker | AgentWorker | FunctionWorker;

/** The key that says what each kind of worker runs. */
const KEYS = { command: 'run', model: 'model', agent: 'agent', function: 'function' } as const;
const kindSchema = z.enum(['command', 'model', 'agent', 'function']);

export const workerSchema = z
  .strictObject({
    kind: kindSchema.optional().describe('What does the work. The next four keys imply it.'),
    run: text
      .optional()
      .describe('A shell command. Placeholders such as `{file}` stand for the leaf’s paths.'),
    model: text.optional().describe('A name from `[models]`, or `anthropic/…` or `openai/…`.'),
    agent: text.optional().describe('An outside agent: a preset, or a name from `[agents]`.'),
    function: text.optional().describe('A function of the program that runs the plan.'),
    attempts: z
      .int()
      .min(1)
      .max(20)
      .optional()
      .describe(`Tries that a model or an agent gets at one leaf: ${DEFAULT_ATTEMPTS} unless set.`),
  })
  .meta({
    oneOf: kindSchema.options.map((kind) => ({
      required: [KEYS[kind]],
      properties: { kind: { const: kind } },
      propertyNames: {
        enum: ['kind', KEYS[kind], ...(kind === 'model' || kind === 'agent' ? ['attempts'] : [])],
      },
    })),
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
    if (worker.attempts !== undefined)
      return refuse('attempts', `a ${kind} learns nothing from a failure, so it runs once`);
    return kind === 'command' ? { kind, run: name } : { kind, function: name };
  });

/** What reports call it. */
export function workerName(worker: WorkerSettings): string {
  if (worker.kind === 'command') return worker.run;
  if (worker.kind === 'function') return `function ${worker.function}`;
  return worker.kind === 'model' ? `model ${worker.model}` : `agent ${worker.agent}`;
}

export function commandsAmong(workers: readonly WorkerSettings[]): string[] {
  return workers.flatMap((worker) => (worker.kind === 'command' ? worker.run : []));
}

export function modelsAmong(workers: readonly WorkerSettings[]): string[] {
  return workers.flatMap((worker) => (worker.kind === 'model' ? worker.model : []));
}

/** Whether it chooses what to do, as a model and an outside agent do. The others are the user's code. */
export function isAgent(worker: WorkerSettings): worker is ModelWorker | AgentWorker {
  return worker.kind === 'model' || worker.kind === 'agent';
}

export function hasAgents(workers: readonly WorkerSettings[]): boolean {
  return workers.some(isAgent);
}
