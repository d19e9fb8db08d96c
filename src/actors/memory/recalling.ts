import type { MemoryEntry } from '../../domain/memory/entry.js';
import { isSameError } from '../../domain/memory/errors.js';
import { isSameTask, taskOf } from '../../domain/memory/procedures.js';
import { inTurns, type Reminder } from '../../domain/memory/recall.js';
import { sharedWords } from '../../domain/memory/words.js';
import { matchTrees } from '../../domain/scope.js';
import type { Leaf } from '../../domain/work.js';
import type { Meaning, Memory, Question } from './memory.js';

const CANDIDATES = 20;
const MAX_FACTS = 10;
/** Facts may hold for work that shares no word with them. The user's own are the likeliest to. */
const UNASKED_FACTS = { user: 50, correction: 5, agent: 5 } as const;
const LEAST_WORDS_WITH_ERROR = 3;
const MAX_NAMED_FILES = 10;

/** Who is reminded, and of what. */
export interface Occasion extends Pick<Reminder, 'isAtStart' | 'errors'> {
  goal: string;
  leaf: Leaf | null;
  sessionId: string;
  /** Whether an entry may be shown at all. */
  admits: (entry: MemoryEntry) => boolean;
}

/** What memory has for the occasion, with what matters most first. */
export async function entriesFor(
  memory: Memory,
  occasion: Occasion,
  meaning?: Meaning,
): Promise<MemoryEntry[]> {
  const { isAtStart, sessionId, leaf } = occasion;
  const admits = (entry: MemoryEntry): boolean => occasion.admits(entry) && isAbout(entry, leaf);
  const questions = [...onErrors(occasion), ...(isAtStart ? onTask(occasion) : [])];
  const answers = (await memory.answer(questions, meaning)).map((found) => found.filter(admits));
  const answersOf = (kind: MemoryEntry['kind']): MemoryEntry[][] =>
    answers.filter((_, at) => questions[at]?.kind === kind);

  const fixes = answersOf('episodic').flatMap(
    (found) => found.find(({ source }) => source.session_id === sessionId) ?? found[0] ?? [],
  );
  const procedures = answersOf('procedural')
    .flat()
    .filter(({ standing }) => Number(standing) > 0)
    .sort((a, b) => Number(b.standing) - Number(a.standing));
  const facts = inTurns(answersOf('semantic')).slice(0, MAX_FACTS);
  const linked = await memory.linkedWith(facts, MAX_FACTS);
  const unasked = async (by: keyof typeof UNASKED_FACTS): Promise<MemoryEntry[]> =>
    isAtStart ? memory.list({ kind: 'semantic', by, limit: UNASKED_FACTS[by] }) : [];
  const others = [...linked, ...(await unasked('correction')), ...(await unasked('agent'))];
  const lists = [await unasked('user'), [...facts, ...others], procedures.slice(0, 1)];
  return [...inTurns([fixes]), ...inTurns(lists.map((list) => list.filter(admits)))];
}

function isAbout({ kind, paths }: MemoryEntry, leaf: Leaf | null): boolean {
  if (kind !== 'semantic' || paths.length === 0) return true;
  return leaf !== null && (leaf.unbounded || leaf.files.some(matchTrees(paths)));
}

function onErrors({ errors }: Occasion): Question[] {
  return errors.flatMap((text): Question[] => [
    { kind: 'episodic', text, limit: CANDIDATES, accepts: ({ cue }) => isSameError(text, cue) },
    {
      kind: 'semantic',
      text,
      limit: MAX_FACTS,
      accepts: ({ cue }) => sharedWords(text, cue) >= LEAST_WORDS_WITH_ERROR,
    },
  ]);
}

function onTask({ goal, leaf }: Occasion): Question[] {
  if (!leaf) return [{ kind: 'semantic', text: goal, limit: MAX_FACTS }];
  const task = taskOf(goal, leaf);
  const text = [task, leaf.title, ...leaf.files.slice(0, MAX_NAMED_FILES)].join(' ');
  return [
    { kind: 'semantic', text, limit: MAX_FACTS },
    {
      kind: 'procedural',
      text: task,
      limit: CANDIDATES,
      accepts: ({ cue }) => isSameTask(task, cue),
    },
  ];
}
