import { posix } from 'node:path';

import { must } from '../collections.js';
import { pathsBefore, type Footprint } from '../paths.js';
import { usesPaths } from '../placeholders.js';
import { forPerson } from '../prevention/calls.js';
import { doubtsOn } from '../prevention/decisions.js';
import type { Suspicion } from '../prevention/findings.js';
import { choicesOf, targetRef, type PlanRecord } from '../records/plan.js';
import { totalOf } from '../records/tree.js';
import type { PlanConfig } from '../settings/plan-config.js';
import { commandsOf, type Settings } from '../settings/schema.js';
import {
  commandsAmong,
  modelsAmong,
  workerName,
  type WorkerSettings,
} from '../settings/workers.js';
import { domainOfTool, domainOfWorker } from '../trust/levels.js';
import { validationsFor } from '../validations.js';
import { branchName, clip, count, listSome, shellWord } from '../wording.js';
import type { Change, Leaf } from '../work.js';
import type { Request, Stretch } from './request.js';
import type { Need } from './tier.js';
import type { Amounts } from './verdicts.js';

const MAX_SHOWN_ARGUMENT_CHARS = 2000;

export interface Call {
  tool: string;
  isReadOnly: boolean;
  isDestructive: boolean;
  /** Without one, what its name says. */
  need?: Need;
  command?: string;
  path?: string;
  /** The other paths that it names or leads to. */
  otherPaths?: readonly string[];
  /** All of its arguments. */
  input: unknown;
}

/** What a leaf is expected to write. One that could write anything settles for the rest afterwards. */
export function expectedWrites(leaf: Leaf): number {
  return leaf.unbounded ? 1 : Math.max(1, leaf.files.length + pathsBefore(leaf).outputs.length);
}

/** The MCP servers and the outside agents that the settings start, as command lines. */
function programsOf({ workers, mcp, agents }: Settings): string[] {
  const started = [
    ...(modelsAmong(workers).length > 0 ? Object.values(mcp.servers) : []),
    ...workers.flatMap((worker) => (worker.kind === 'agent' && agents[worker.agent]) || []),
  ];
  return started.flatMap(({ command }) => command?.map(shellWord).join(' ') ?? []);
}

/** The user's own validations do not count, since no plan earns trust by them. A strategist's do. */
function runsCode({ settings: { workers, steps }, strategy }: PlanConfig): boolean {
  const proposed = (strategy?.validations ?? []) as unknown[];
  const hasPrograms = workers.some((worker) => domainOfWorker(worker) === 'code_execution');
  return hasPrograms || proposed.length > 0 || (steps.before ?? steps.after) !== undefined;
}

function needOf(tool: string): Need {
  if (tool.startsWith('mcp__')) return 'server';
  return tool === 'shell_exec' || tool === 'git_commit' ? 'sandbox' : 'in-process';
}

/** The actions of a plan. */
export const requests = {
  /** A command that belongs to no leaf. */
  command: (command: string): Request => ({
    leaf: null,
    summary: `run \`${command}\``,
    commands: [command],
  }),

  /** All of those, to be judged before any runs. */
  planCommands: (settings: Settings): Request[] =>
    [
      ...commandsOf({
        ...settings,
        workers: [],
        scope: { ...settings.scope, done_when: undefined },
      }),
      ...programsOf(settings),
    ].map(requests.command),

  strategy(record: PlanRecord): Request {
    const { tree, strategizedAt } = record;
    const { config } = record.status;
    const files = totalOf(tree.files);
    const { settings, action } = config;
    const suspicions = [
      ...(action?.human_approval_required
        ? [forPerson('This action always asks.', 'decision')]
        : []),
      ...choicesOf(record).flatMap(({ question, choice, confidence }) =>
        doubtsOn(config, `The strategist's ${question} (${choice})`, confidence),
      ),
    ];
    // The selection has been made.
    const command = [
      ...commandsOf({ ...settings, scope: { ...settings.scope, select: undefined } }),
      ...programsOf(settings),
      ...settings.workers.filter(({ kind }) => kind !== 'command').map(workerName),
    ].join('\n');
    return {
      leaf: null,
      summary: `start work on ${count(files, 'file')} in ${count(tree.leaves.length, 'leaf', 'leaves')}`,
      domain: runsCode(config) ? 'code_execution' : 'file_write',
      suspicions,
      question: { topics: ['strategy'], identity: `strategy ${strategizedAt} ${command}`, command },
    };
  },

  leaf(leaf: Leaf, worker: WorkerSettings, settings: Settings): Request {
    const command = workerName(worker);
    const goal = leaf.step ? [] : (settings.scope.done_when ?? []);
    const commands = [
      commandsAmong([worker]),
      goal,
      validationsFor.attempt(settings).flatMap(({ run }) => run ?? []),
    ].flat();
    return {
      leaf,
      summary: `run \`${command}\` on ${leaf.title}`,
      domain: domainOfWorker(worker),
      runs: {
        subject: `${worker.kind} worker`,
        need: worker.kind === 'command' || worker.kind === 'agent' ? 'sandbox' : 'in-process',
      },
      commands,
      paths: (worker.kind === 'command' ? commandsOf(settings).some(usesPaths) : !leaf.unbounded)
        ? [...leaf.files, ...pathsBefore(leaf).outputs]
        : [],
      cost: { file_writes: expectedWrites(leaf) },
      isDecision: true,
      question: { topics: ['leaf'], identity: `leaf ${command}`, command },
    };
  },

  /** What a command did to the files: a request for each tool that it counts as. */
  footprint(
    leaf: Leaf | null,
    who: string,
    { written, deleted, links }: Footprint,
    deletions: readonly string[],
  ): Request[] {
    const targets = [...links].map(([path, target]) =>
      posix.isAbsolute(target) ? target : `./${posix.dirname(path)}/${target}`,
    );
    const lost = new Set(deletions);
    const changed = written.filter((path) => !deleted.has(path) || !lost.has(path));
    const of = (
      tool: string,
      verb: string,
      paths: readonly string[],
      more: string[] = [],
    ): Request[] => {
      const summary = `${who} ${verb} ${listSome(paths)}`;
      // A file in the repository may be called `~`.
      return paths.length > 0
        ? [{ leaf, summary, tool, paths: [...paths.map((path) => `./${path}`), ...more] }]
        : [];
    };
    return [
      ...of('file_write', 'writes', changed, targets),
      ...of('file_delete', 'deletes', deletions),
    ];
  },

  /** A leaf's change enters the merge queue. The `cleared` deletions have passed the gate as calls. */
  change(leaf: Leaf, change: Change, cleared?: ReadonlySet<string>): Request {
    const { base, commit, writes } = change;
    const deletions = change.deletions.filter((path) => !cleared?.has(path));
    const topics = [
      ...(deletions.length > 0 ? ['destructive', 'file_delete'] : []),
      ...(writes > change.deletions.length ? ['file_write'] : []),
    ];
    const effect =
      deletions.length > 0 ? `deletes ${listSome(deletions)}` : `writes ${count(writes, 'file')}`;
    return {
      leaf,
      summary: `accept the change of ${leaf.title}, which ${effect}`,
      domain: 'file_write',
      cost: { file_writes: writes },
      suspicions: change.breaches,
      question: { topics, identity: `change ${commit}`, diff: { base, commit } },
    };
  },

  /** `deletions` are those of the fixup, which nobody has been asked about. */
  apply(record: PlanRecord, deletions: readonly string[]): Request {
    const [ref, diff] = [
      targetRef(record),
      { base: must(record.floor), commit: must(record.head) },
    ];
    const isDestructive = deletions.length > 0;
    const also = isDestructive ? `, where the fixup deletes ${listSome(deletions)}` : '';
    const topics = [
      'apply',
      'git_commit',
      ...(isDestructive ? ['destructive', 'file_delete'] : []),
    ];
    return {
      leaf: null,
      summary: `apply the result to ${branchName(ref)}${also}`,
      domain: 'file_write',
      question: { topics, identity: `apply ${diff.commit} ${ref}`, diff },
    };
  },

  /** An agent's call of a tool. */
  call(
    leaf: Leaf | null,
    { tool, isReadOnly, isDestructive, need, command, path, otherPaths = [], input }: Call,
  ): Request {
    const topics = [
      ...(isDestructive ? ['destructive'] : []),
      tool,
      ...(isReadOnly ? [] : ['call']),
    ];
    return {
      leaf,
      summary: `call ${[tool, command ?? path ?? []].flat().join(' ')}`,
      tool,
      domain: domainOfTool(tool, isReadOnly) ?? undefined,
      runs: { subject: tool, need: need ?? needOf(tool) },
      commands: command === undefined ? [] : [command],
      isChosen: true,
      isReadOnly,
      paths: path === undefined ? [] : [path, ...otherPaths],
      cost: { tool_calls: 1 },
      isDecision: !isReadOnly,
      question: {
        topics,
        identity: `call ${JSON.stringify([tool, command, path, input])}`,
        command,
        arguments:
          command === undefined
            ? clip(JSON.stringify(input ?? {}), MAX_SHOWN_ARGUMENT_CHARS)
            : undefined,
      },
    };
  },

  /** An agent goes on with an approach that it has doubts about. */
  approach: (leaf: Leaf, choice: string, suspicions: readonly Suspicion[]): Request => ({
    leaf,
    summary: `take this approach to ${leaf.title}: ${choice}`,
    suspicions,
    question: { topics: [], identity: `approach ${choice}` },
  }),

  /** A call of a model, at its worst case. */
  model: (leaf: Leaf | null, name: string, cost: Amounts, stretch?: Stretch): Request => ({
    leaf,
    summary: `call the model ${name}`,
    cost,
    stretch,
  }),
};
