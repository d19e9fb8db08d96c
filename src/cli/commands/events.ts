import { InvalidArgumentError, Option, type Command } from 'commander';

import { messageOf } from '../../domain/problem.js';
import { MAX_TIMEOUT_SECONDS } from '../../domain/settings/fields.js';
import { defineAnywhere, group } from '../define.js';
import { wholeNumber } from '../options.js';

export function addEventCommands(program: Command): void {
  const events = group(
    program,
    'events',
    "Follow a plan's events, or add your own",
    'agents events subscribe --plan 3f2a',
  );
  const plan = new Option('--plan <id>', 'the plan').makeOptionMandatory();

  defineAnywhere<[], { plan: string; type?: string[]; since?: number; timeout?: number }>(events, {
    usage: 'subscribe',
    description: 'Print events as JSON lines: the past, then live, until the plan is TERMINATED',
    example: 'agents events subscribe --plan 3f2a --type SUBPLAN_FAILED,APPLY_COMPLETE',
    options: [
      plan,
      new Option('--type <a,b>', 'only these types').argParser((text, earlier: string[] = []) => [
        ...earlier,
        ...text.split(',').map((type) => type.trim()),
      ]),
      new Option('--since <seq>', 'only events after this one').argParser(wholeNumber(0)),
      new Option('--timeout <seconds>', 'stop after this long; 0 prints only the past').argParser(
        seconds,
      ),
    ],
    async run({ runtime, output, flags: { plan, type: types, since, timeout } }) {
      const signal =
        timeout === undefined ? undefined : AbortSignal.timeout(Math.ceil(timeout * 1000));
      for await (const event of runtime.events.subscribe(plan, { types, since, signal })) {
        await output.write(`${JSON.stringify(event)}\n`);
      }
    },
  });

  defineAnywhere<[], { plan: string; type: string; data?: { value: unknown } }>(events, {
    usage: 'publish',
    description: 'Add an event of your own to a plan',
    example: `agents events publish --plan 3f2a --type REVIEWED --data '{"ok": true}'`,
    options: [
      plan,
      new Option('--type <type>', 'any type but the built-in ones').makeOptionMandatory(),
      new Option('--data <json>', "the event's data").argParser(json),
    ],
    async run({ runtime, output, flags: { plan, type, data } }) {
      const published = await runtime.events.publish(plan, type, data?.value);
      output.result(published, ({ plan_id }) => `Published ${type} to plan ${plan_id}.`);
    },
  });
}

function seconds(text: string): number {
  if (/^\d*\.?\d+$/.test(text) && Number(text) <= MAX_TIMEOUT_SECONDS) return Number(text);
  throw new InvalidArgumentError(`It has to be a number of seconds, up to ${MAX_TIMEOUT_SECONDS}.`);
}

/** Wrapped, because commander turns a value of null into an empty string. */
function json(text: string): { value: unknown } {
  try {
    return { value: JSON.parse(text) };
  } catch (error) {
    throw new InvalidArgumentError(`It is not JSON: ${messageOf(error)}.`);
  }
}
