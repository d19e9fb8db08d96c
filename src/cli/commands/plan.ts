import { Option, type Command } from 'commander';

import { factOf } from '../../domain/events.js';
import { count } from '../../domain/wording.js';
import type { PlanView, Watch } from '../../index.js';
import { defineAnywhere, group } from '../define.js';
import { optionsOf, type HostFlags, type PlanFlags } from '../flags.js';
import { hostPlan, watching } from '../hosting.js';
import { inspectOption } from '../inspecting.js';
import { options, planOptions } from '../options.js';
import { printNotice } from '../output.js';
import { reportText } from '../text/report.js';
import { addApprovingCommands } from './plan-approving.js';
import { addCorrectingCommands } from './plan-correcting.js';
import { addExplainingCommands } from './plan-explaining.js';
import { addReadingCommands } from './plan-reading.js';
import { addReportCommands } from './plan-reports.js';

type Flags = PlanFlags & HostFlags;

export function addPlanCommands(program: Command): void {
  const plan = group(program, 'plan', 'Create, run, read and steer plans', 'agents plan list');
  addCreatingCommands(plan);
  addHostingCommands(plan);
  addApprovingCommands(plan);
  addExplainingCommands(plan);
  addCorrectingCommands(plan);
  addStoppingCommands(plan);
  addReportCommands(plan);
  addReadingCommands(plan);
}

function addCreatingCommands(plan: Command): void {
  defineAnywhere<[string], PlanFlags>(plan, {
    usage: 'create <goal>',
    description: 'Store a plan and print its id. Nothing runs yet',
    example: 'agents plan create "Modernize the syntax" --action modernize',
    options: planOptions,
    async run({ runtime, output, args: [goal], flags }) {
      output.result(await runtime.plans.create(goal, optionsOf(flags)), ({ id }) => id);
    },
  });

  defineAnywhere<[string], { resource: string }>(plan, {
    usage: 'link <id>',
    description: 'Choose the repository of a plan that has not started',
    example: 'agents plan link 3f2a --resource api',
    options: [new Option('--resource <name>', 'a named repository').makeOptionMandatory()],
    async run({ runtime, output, args: [id], flags }) {
      output.result(await runtime.plans.link(id, flags.resource), reportText);
    },
  });
}

function addHostingCommands(plan: Command): void {
  const { work, scope, noApply, detach } = options;
  defineAnywhere<[string]>(plan, {
    usage: 'start <id>',
    description: 'Build the tree, then wait',
    example: 'agents plan start 3f2a',
    run: (call) => hostPlan(call, (watch) => call.runtime.plans.start(call.args[0], watch)),
  });

  const host = (
    name: 'execute' | 'resume' | 'retry',
    { usage = `${name} <id>`, ...text }: { usage?: string; description: string; example: string },
    accepted: Option[],
  ): void =>
    defineAnywhere<[string, string[]?], Flags>(plan, {
      ...text,
      usage,
      options: [...accepted, options.profile],
      run(call) {
        const {
          runtime,
          args: [id, subplans],
          flags,
        } = call;
        return hostPlan(call, (watch) =>
          runtime.plans[name](id, { ...optionsOf(flags), ...watch, ...(subplans && { subplans }) }),
        );
      },
    });

  host(
    'execute',
    { description: 'Run a plan through to Apply', example: 'agents plan execute 3f2a --pilot 5' },
    [...scope, ...work, options.session, noApply, options.pilot, detach, inspectOption],
  );
  host(
    'resume',
    {
      description: 'Go on with a plan that stopped. No finished leaf runs again',
      example: 'agents plan resume 3f2a',
    },
    [...work, noApply, detach, inspectOption],
  );
  host(
    'retry',
    {
      usage: 'retry <id> [subplans...]',
      description:
        'Run failed and cancelled leaves again: all, or those of some subplans, files or causes. For a partial or constrained plan, as a follow-up plan',
      example: "agents plan retry 3f2a lib/index.js --command './fix.sh {file}'",
    },
    [...work, noApply, detach, inspectOption],
  );

  defineAnywhere<[string], Flags>(plan, {
    usage: 'apply <id>',
    description:
      'Lift --no-apply and go on through Apply, or with --ready, apply only what is merged',
    example: 'agents plan apply 3f2a --branch review',
    options: [
      new Option('--ready', 'apply what is merged and validated so far; the plan goes on'),
      options.branch,
      options.split,
      detach,
    ],
    async run(call) {
      const {
        runtime,
        output,
        args: [id],
        flags,
      } = call;
      const { ready } = flags;
      const apply = (watch: Watch): Promise<PlanView> =>
        runtime.plans.apply(id, { ...optionsOf(flags), ...watch, ready });
      if (ready) output.result(await watching(apply), reportText);
      else await hostPlan(call, apply);
    },
  });
}

const printNotices: Watch['observer'] = (events) => {
  for (const { type, data } of events.map(factOf)) if (type === 'NOTICE') printNotice(data.message);
};

function addStoppingCommands(plan: Command): void {
  const descriptions = {
    suspend: 'Pause a plan. Its finished work is kept',
    cancel: 'End a plan without applying anything',
    undo: 'Take an applied plan back, with a new commit',
  };
  for (const name of ['suspend', 'cancel', 'undo'] as const) {
    defineAnywhere<[string]>(plan, {
      usage: `${name} <id>`,
      description: descriptions[name],
      example: `agents plan ${name} 3f2a`,
      async run({ runtime, output, args: [id] }) {
        output.result(await runtime.plans[name](id, { observer: printNotices }), reportText);
      },
    });
  }

  defineAnywhere<[], { all?: true }>(plan, {
    usage: 'prune',
    description:
      'Delete the refs and the command output of all plans that have ended, in every repository of this machine',
    example: 'agents plan prune',
    options: [
      new Option('--all', 'also constrained plans, and on a cluster those of other machines'),
    ],
    async run({ runtime, output, flags }) {
      output.result(
        await runtime.plans.prune(flags),
        (ids) => `Pruned ${count(ids.length, 'plan')}.`,
      );
    },
  });
}
