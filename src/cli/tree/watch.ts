import { setTimeout as sleep } from 'node:timers/promises';

import { addNew } from '../../domain/collections.js';
import type { Runtime } from '../../index.js';
import { liveLines, type LiveLines } from '../live-lines.js';
import type { Output } from '../output.js';
import { printable } from '../text/paint.js';
import { rowsText } from '../text/tree.js';
import { DRAWN_ROWS, fold, rowsOf } from './fold.js';
import { frameText, noteLines, shareDone, statusLine, type Sight } from './frame.js';
import { leadOf } from './tally.js';

const REDRAW_MS = 250;
/** The time left goes on, and a host may die, without any change to the tree. */
const REREAD_MS = 1000;
/** A large tree is read less often, so that watching takes at most a fifth of a core from the plan. */
const REST_PER_CPU = 4;
const CLEAR_SCREEN = '\u001B[H\u001B[J';

type Plans = Pick<Runtime['plans'], 'watchTree' | 'show'>;

export async function watchTree(
  plans: Plans,
  id: string,
  output: Output,
  mostRows?: number,
): Promise<void> {
  if (output.isJson) return printJson(plans, id, output);
  const live = await liveLines(process.stdout);
  const view = live ? screenOn(live, output, mostRows) : logOn(output);
  let last: Sight | undefined;
  try {
    for await (const sight of sightsOf(plans, id)) await view.show((last = sight));
  } finally {
    view.close?.();
  }
  if (last) await output.write(closingText(last, output, mostRows));
}

async function printJson(plans: Plans, id: string, output: Output): Promise<void> {
  let before = '';
  for await (const tree of plans.watchTree(id)) {
    const text = JSON.stringify(tree);
    if (text !== before) await output.write(`${(before = text)}\n`);
    await sleep(REDRAW_MS);
  }
}

async function* sightsOf(plans: Plans, id: string): AsyncGenerator<Sight> {
  const stop = new AbortController();
  const trees = plans.watchTree(id, stop.signal);
  try {
    for (let news = await trees.next(); !news.done;) {
      const [tree, cpu] = [news.value, process.cpuUsage()];
      // The start of an id may come to fit a second plan.
      yield { tree, plan: await plans.show(tree.id) };
      await sleep(isOver(tree) ? 0 : REDRAW_MS);
      const next = trees.next();
      while (!(await Promise.race([next, sleep(REREAD_MS, null, { ref: false })])))
        yield { tree, plan: await plans.show(tree.id) };
      news = await next;
      const restMs = (REST_PER_CPU * process.cpuUsage(cpu).user) / 1000 - REDRAW_MS;
      if (restMs > 0 && !news.done && !isOver(news.value)) await sleep(restMs);
    }
  } finally {
    stop.abort();
  }
}

function isOver({ state }: Sight['tree']): boolean {
  return state !== 'ACTIVE' && state !== 'CREATE';
}

interface View {
  show(sight: Sight): Promise<void> | void;
  close?(): void;
}

function screenOn(live: LiveLines, { paint }: Output, mostRows = Infinity): View {
  const { stdout } = process;
  let shown: Sight | undefined;
  const show = (sight: Sight): void => {
    shown = sight;
    // A terminal that was never given a size says 0.
    const size = { rows: Math.min(stdout.rows || 24, mostRows + 1), columns: stdout.columns || 80 };
    live.show(frameText(sight, size, paint));
  };
  // The terminal has rewrapped the last frame, so nobody knows how many lines to erase.
  const resize = (): void => {
    live.clear();
    stdout.write(CLEAR_SCREEN);
    if (shown) show(shown);
  };
  stdout.on('resize', resize);
  return {
    show,
    close() {
      stdout.off('resize', resize);
      live.clear();
    },
  };
}

/** A line for each leaf that comes to need a person, and a status for each percent or minute. */
function logOn(output: Output): View {
  let [said, mark] = [new Set<string>(), ''];
  return {
    async show({ tree, plan }) {
      if (isOver(tree)) return;
      const root = fold(tree, Infinity, { closeFinished: true });
      const needs = rowsOf(root)
        .filter(
          ({ node, tally }) =>
            node?.kind === 'leaf' && (tally.failed ?? tally.halted ?? tally.asking),
        )
        .map(({ title, tally, note }) => `${leadOf(tally)}: ${title}  ${note}`.trimEnd());
      const facts = [...needs, ...noteLines(plan)];
      const lines = facts.filter((line) => addNew(said, line));
      const minutes = Math.floor(plan.execution_metrics.wall_time_seconds / 60);
      const now = [plan.phase, Math.floor(100 * shareDone(root.tally)), minutes].join();
      if (now !== mark) lines.push(statusLine(plan, root.tally, output.paint));
      [said, mark] = [new Set(facts), now];
      if (lines.length > 0) await output.write(`${lines.join('\n')}\n`);
    },
  };
}

function closingText({ tree, plan }: Sight, { paint }: Output, mostRows = DRAWN_ROWS): string {
  const root = fold(tree, mostRows, { closeFinished: true });
  const lines = [
    rowsText(root, paint),
    statusLine(plan, root.tally, paint),
    printable(plan.next_step ?? ''),
  ];
  return `${lines.filter(Boolean).join('\n')}\n`;
}
