import { closest } from 'fastest-levenshtein';
import { z } from 'zod';

import { must, pushTo, sum, unique } from '../collections.js';
import { formIn, unicodeForms } from '../names.js';
import { Problem } from '../problem.js';
import { matchGlobs, matchProtected, matchTrees } from '../scope.js';
import { checkLayer } from '../settings/layers.js';
import type { Layer, Settings } from '../settings/schema.js';
import { listSome } from '../wording.js';
import type { Product } from '../work.js';
import { components } from './cycles.js';
import { commonFolder, FIXED_COST_BYTES, type LeafDraft, type SourceFile } from './leaves.js';
import { checkOwners, insidePath, productsFor } from './outputs.js';
import { isRisky } from './risk.js';

/** It travels in the environment, where a system allows a value 128 KiB. */
const MAX_PROMPT_CHARS = 32_000;

const text = z.string().regex(/^[^\0]*$/, 'must not hold a NUL');
const name = z.preprocess(
  (value) => (typeof value === 'number' ? String(value) : value),
  text.min(1),
);
const list = z.preprocess((value) => [value].flat(), z.array(name)).default([]);

const taskSchema = z.strictObject({
  id: name.optional(),
  inputs: list,
  outputs: list,
  needs: list,
  prompt: text.max(MAX_PROMPT_CHARS).default(''),
  group: name.optional(),
});

/** One entry of a task list, as it was read. `where` names the file and the line or entry. */
export interface ListedTask {
  where: string;
  fields: Layer;
}

interface Task extends z.infer<typeof taskSchema> {
  id: string;
  /** How an error names it. */
  owner: string;
}

/** The leaves of a task list. A follow-up plan takes `only` those that are left. */
export function draftTasks(
  entries: readonly ListedTask[],
  tracked: readonly SourceFile[],
  { scope, steps }: Settings,
  only?: ReadonlySet<string>,
): LeafDraft[] {
  const all = entries.map(readTask);
  const ids = new Set(all.map(({ id }) => id));
  for (const task of all) task.needs = task.needs.map((need) => formIn(ids, need) ?? need);
  checkIds(all);
  const bytes = new Map(tracked.map((file) => [file.path, file.bytes]));
  const expand = expander(bytes, scope);
  const tasks = all
    .filter(({ id }) => only?.has(id) ?? true)
    .map((task) => {
      const inputs = unique(task.inputs.flatMap(expand));
      const products =
        task.outputs.length > 0 ? pair(inputs, task.outputs) : productsFor(inputs, scope.outputs);
      const needs = task.needs.filter((id) => only?.has(id) ?? true);
      return {
        ...task,
        inputs,
        needs,
        products,
        outputs: unique(products.flatMap(({ outputs }) => outputs)),
      };
    });
  const claims = tasks.map(({ id, owner, outputs }) => ({ id, owner, paths: outputs }));
  const hint = 'Give each output one task. A file that all tasks add to is a job for --fixup.';
  const makers = checkOwners(claims, matchProtected(scope), hint);

  for (const task of tasks) {
    for (const input of task.inputs.filter((path) => !bytes.has(path))) {
      const maker = makers.of(input)[0]?.id;
      if (maker !== undefined && maker !== task.id) task.needs.push(maker);
      else if (steps.before === undefined) throw unknownInput(task, input);
    }
  }
  checkOrder(tasks);

  return tasks.map(({ id, inputs, outputs, products, needs, prompt, group }) => ({
    title: id,
    files: inputs,
    products,
    task: { id, prompt },
    weight: FIXED_COST_BYTES + sum(inputs, (path) => bytes.get(path) ?? 0),
    risky: [...inputs, ...outputs].some(isRisky),
    folder: group ?? commonFolder(inputs.length > 0 ? inputs : outputs),
    isNamed: group !== undefined,
    keys: [id],
    needs,
  }));
}

function readTask({ where, fields }: ListedTask): Task {
  const hint = 'A task has id, prompt and group as text, and inputs, outputs and needs as lists.';
  // Programs that write lists give null for what they have not got.
  const given = Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null));
  const task = checkLayer(given, taskSchema, where, hint);
  const inside = (path: string): string => insidePath(path, `"${path}" in ${where}`);
  const [inputs, outputs] = [task.inputs.map(inside), task.outputs.map(inside)];
  const id = task.id ?? inputs[0] ?? outputs[0];
  if (id === undefined) {
    throw new Problem('bad_input', `The task in ${where} has no id, inputs or outputs.`, hint);
  }
  const group =
    task.group
      ?.split('/')
      .filter((part) => !/^\.*$/.test(part))
      .join('/') || undefined;
  return { ...task, id, inputs, outputs, group, owner: `task "${id}" (${where})` };
}

function checkIds(tasks: readonly Task[]): void {
  const byId = new Map<string, Task>();
  for (const task of tasks) {
    const first = byId.get(task.id);
    if (first) {
      const hint = 'Give each task an id of its own. Without one, it goes by its first path.';
      throw new Problem(
        'bad_input',
        `Two tasks have one id: ${first.owner} and ${task.owner}.`,
        hint,
      );
    }
    byId.set(task.id, task);
  }
  for (const { owner, needs } of tasks) {
    const unknown = needs.find((id) => !byId.has(id));
    if (unknown === undefined) continue;
    const hint = `A need is another task's id. The nearest is "${closest(unknown, [...byId.keys()])}".`;
    throw new Problem(
      'bad_input',
      `The ${owner} needs "${unknown}", and there is no such task.`,
      hint,
    );
  }
}

function checkOrder(tasks: readonly Task[]): void {
  const graph = new Map(
    tasks.map(({ id, needs }) => [id, new Map(needs.map((need) => [need, 1]))]),
  );
  const isCycle = ([first, second]: string[]): boolean =>
    second !== undefined || must(graph.get(must(first))).has(must(first));
  const cycle = new Set(components([...graph.keys()], graph).find(isCycle));
  if (cycle.size === 0) return;
  const owners = tasks.filter(({ id }) => cycle.has(id)).map(({ owner }) => owner);
  throw new Problem(
    'bad_input',
    `The needs make a cycle, through ${listSome(owners)}.`,
    'Drop one of those needs. Tasks that pass only together belong in one group, under a group validation.',
  );
}

/** An input that names no committed file may be a glob or a folder. Only its own folder is searched. */
function expander(
  tracked: ReadonlyMap<string, number>,
  { exclude }: Settings['scope'],
): (input: string) => string[] {
  const isExcluded = matchTrees(exclude);
  const under = new Map<string, string[]>();
  for (const path of tracked.keys()) {
    for (const { index } of path.matchAll(/^|(?<=\/)/g)) pushTo(under, path.slice(0, index), path);
  }
  return (input) => {
    const committed = formIn(tracked, input);
    if (committed !== undefined || !/[*{]|\/$/.test(input)) return [committed ?? input];
    const folder = /^[^*{?[(\\]*\//.exec(input)?.[0] ?? '';
    const matches = unicodeForms(folder)
      .flatMap((one) => under.get(one) ?? [])
      .filter(matchGlobs([input]));
    return matches.length > 0 ? matches.filter((path) => !isExcluded(path)) : [input];
  };
}

/** The nth input goes with the nth output, and the shorter list's last with the rest. */
function pair(inputs: readonly string[], outputs: readonly string[]): Product[] {
  return Array.from({ length: Math.max(inputs.length, outputs.length) }, (_, at) => ({
    input: inputs[at] ?? inputs.at(-1) ?? null,
    outputs: [must(outputs[at] ?? outputs.at(-1))],
  }));
}

function unknownInput({ owner }: Task, input: string): Problem {
  return new Problem(
    'bad_input',
    `The ${owner} has the input "${input}", which is not committed and is no other task's output.`,
    'Paths start at the top of the repository, and use forward slashes. End a folder with one.',
  );
}
