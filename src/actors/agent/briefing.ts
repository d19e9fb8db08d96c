import { posix } from 'node:path';

import type { AttemptInput } from '../../domain/attempt.js';
import { MAX_SHOWN_NEEDS } from '../../domain/cluster/briefing.js';
import { must, unique } from '../../domain/collections.js';
import { warningsFor } from '../../domain/records/findings.js';
import type { Lesson } from '../../domain/records/leaf.js';
import { matchTrees } from '../../domain/scope.js';
import { isEnvFile } from '../../domain/secrets.js';
import { clip, clipMiddle } from '../../domain/wording.js';
import type { Failure, Leaf, Paths } from '../../domain/work.js';
import type { Workbench } from '../workbench.js';
import type { Draft } from './draft.js';
import { CONVENTIONS_FILE } from './ground.js';
import type { Reminders } from './reminding.js';

const MAX_LISTED_PATHS = 100;
const MAX_SHOWN_FILES = 12;
/** What a task shows of files, diffs and output. A model with a small window gets less. */
const MAX_TASK_CHARS = 96_000;

export interface Assignment {
  attempt: AttemptInput;
  draft: Draft;
  /** The leaf's paths, without those that already meet its goal. */
  paths: Paths;
  contextTokens: number;
}

export async function taskPrompt(
  shop: Workbench,
  assignment: Assignment,
  reminders: Reminders,
  signal: AbortSignal,
): Promise<string> {
  const {
    attempt: { leaf },
    draft,
    paths,
    contextTokens,
  } = assignment;
  const { scope, strategy } = shop.settings;
  const room = Math.min(MAX_TASK_CHARS, contextTokens);
  const own = unique(paths.subjects.flatMap(({ original }) => original ?? []));
  const notes = strategy.notes.filter((note) => leaf.files.some(matchTrees(note.paths)));
  const text = await shop.services.renderPrompt('leaf-task', {
    title: leaf.title,
    repair: leaf.repair && (await failureOf(shop, leaf.repair.failure, room / 4)),
    instructions: [...notes.map(({ text }) => text), leaf.task?.prompt, leaf.instructions].filter(
      Boolean,
    ),
    guidance: leaf.guidance,
    warnings: warningsFor(shop.record.findings, leaf.id),
    isFix: leaf.start?.kind === 'on_top',
    paths: own.slice(0, MAX_LISTED_PATHS),
    morePaths: Math.max(0, own.length - MAX_LISTED_PATHS),
    mendable: leaf.repair?.paths.slice(0, MAX_LISTED_PATHS),
    after: shop.settings.steps.after,
    outputs: unique(leaf.products.flatMap(({ outputs }) => outputs)).slice(0, MAX_LISTED_PATHS),
    shared: scope.write,
    unbounded: leaf.unbounded,
    conventions: await nearConventions(shop, draft.base, own, room / 12),
    needed: await neededChanges(shop, leaf, room / 6),
    files: await shownFiles(shop, assignment, own, room / 2),
    earlier: await earlierAttempt(shop, assignment, room / 4),
  });
  const failure = lessonOf(assignment).failure ?? leaf.repair?.failure;
  const redact = await shop.secrets.redactor();
  const output = failure?.log ? await shop.readLog(failure.log) : (failure?.message ?? '');
  return reminders.withTask(redact(text), output, signal);
}

type Shown = { path: string; text: string }[];

async function read(
  shop: Workbench,
  commit: string,
  paths: string[],
  mostChars: number,
): Promise<Shown> {
  const texts = await (await shop.repository()).readTexts(commit, paths, mostChars);
  return paths.flatMap((path, at) => (texts[at] ? { path, text: texts[at] } : []));
}

/** Those of the folders above the leaf's first file, from the outside in. */
function nearConventions(
  shop: Workbench,
  commit: string,
  [first = '']: string[],
  room: number,
): Promise<Shown> {
  const folders = Array.from(first.matchAll(/\//g), ({ index }) => first.slice(0, index));
  return read(
    shop,
    commit,
    folders.map((folder) => posix.join(folder, CONVENTIONS_FILE)),
    room,
  );
}

/** Files that are in the prompt save a call each. One that is cut says so, and can be read on. */
async function shownFiles(
  shop: Workbench,
  { attempt, draft, paths }: Assignment,
  own: string[],
  room: number,
): Promise<Shown> {
  const keeper = await shop.gatekeeper();
  const wanted = unique([...own, ...paths.outputs]);
  if (wanted.length > MAX_SHOWN_FILES) return [];
  const allowed = wanted.filter((path) => !isEnvFile(path) && keeper.mayShow(attempt.leaf, path));
  return read(shop, draft.snapshot, allowed, room / Math.max(1, own.length));
}

async function neededChanges(shop: Workbench, { needs }: Leaf, room: number): Promise<object[]> {
  const [{ tree }, repository] = [shop.record, await shop.repository()];
  const changed = needs.filter((id) => tree.record(id).change).slice(0, MAX_SHOWN_NEEDS);
  return Promise.all(
    changed.map(async (id) => {
      const { base, commit } = must(tree.record(id).change);
      const diff = clip(await repository.diffText(base, commit), room / changed.length);
      return { title: tree.leaf(id).title, diff };
    }),
  );
}

/** The attempt before this one that has the most to teach. `isOwn`: its work is in the workspace. */
function lessonOf({ attempt, draft }: Assignment): Lesson & { isOwn: boolean } {
  const isOwn = draft.memos[0]?.wasSentBack ?? false;
  return { ...((isOwn ? null : attempt.lesson) ?? attempt.earlier), isOwn };
}

async function earlierAttempt(
  shop: Workbench,
  assignment: Assignment,
  room: number,
): Promise<object | null> {
  const { draft } = assignment;
  const { failure, change, isOwn } = lessonOf(assignment);
  if (!failure && (!change || draft.memos.length > 0)) return null;
  const told = failure
    ? await failureOf(shop, failure, room / 2)
    : { message: 'it no longer merges with the work of other parts', output: '' };
  const diff =
    change && (!isOwn || draft.snapshot === draft.base)
      ? await (await shop.repository()).diffText(change.base, change.commit)
      : '';
  return { ...told, isOwn, base: change?.base, commit: change?.commit, diff: clip(diff, room) };
}

async function failureOf(
  shop: Workbench,
  { message, excerpt, log }: Failure,
  room: number,
): Promise<object> {
  const output = await shop.readLog(log);
  // The telling lines may lie in the middle that is left out.
  return {
    message,
    output: output.length > room ? `${excerpt}\n\n${clipMiddle(output, room)}` : output,
  };
}
