// Opens a finished plan of 50 leaves and one of 50,000 in Chromium: node bench/viewer.js [ROUNDS]
/* global document, requestAnimationFrame, MutationObserver, window */
import { spawn } from 'node:child_process';
import { once } from 'node:events';

import { AGENTS } from '../examples/case.js';
import { launchBrowser } from '../test/support/browser.js';
import { Bench } from './support/bench.js';
import { measure } from './support/measure.js';
import { makeRepository } from './support/monorepo.js';
import { machineLine, median, rounded } from './support/table.js';

const NO_OP_PLAN = new URL('support/no-op-plan.js', import.meta.url);
const SIZES = [50, 50_000];
const TARGET = 3;
const STEPS = 30;
const rounds = Number(process.argv[2] ?? 5);

function planOf(bench, leaves) {
  const pathOf = (n) => `package${n % 20}/folder${n % 500}/file${n}.txt`;
  const files = Array.from({ length: leaves }, (_, n) => [pathOf(n), 'text\n']);
  const folder = bench.repository(`viewer-${leaves}`, (path) => makeRepository(path, files));
  const home = bench.newHome();
  return { leaves, folder, home, id: measure(NO_OP_PLAN, folder, home, 10).id };
}

/** In the page: notes when the frame that first holds each of these has been drawn. */
function watchPaints(selectors) {
  window.painted = {};
  new MutationObserver(() => {
    for (const [name, selector] of Object.entries(selectors)) {
      if (name in window.painted || !document.querySelector(selector)) continue;
      window.painted[name] = null;
      requestAnimationFrame(() => setTimeout(() => (window.painted[name] = performance.now())));
    }
  }).observe(document, { childList: true, subtree: true });
}

/** In the page: the milliseconds from each step of a gesture until it has been drawn. */
async function timeGestures(steps) {
  const drawn = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  const set = (selector, value) => {
    const input = Object.assign(document.querySelector(selector), { value });
    input.dispatchEvent(new Event('input'));
  };
  const last = document.querySelector('#history').max;
  const gestures = {
    search: (step) => set('[type=search]', step % 2 ? 'file' : `file${step}`),
    // The last search has left every leaf in the list.
    scroll: (step) => (document.querySelector('.tree').scrollTop = step * 997),
    slider: (step) => set('#history', Math.ceil((last * (step + 1)) / steps)),
  };
  const times = {};
  for (const [name, gesture] of Object.entries(gestures)) {
    times[name] = [];
    for (let step = 0; step < steps; step++) {
      const startMs = performance.now();
      gesture(step);
      await drawn();
      times[name].push(performance.now() - startMs);
    }
  }
  return times;
}

/** A new viewer and a new tab, so that nothing is cached in either. */
async function open(browser, { leaves, folder, home, id }) {
  const env = { ...process.env, CLEVERAGENTS_HOME: home };
  const stdio = ['ignore', 'pipe', 'ignore'];
  const viewer = spawn(process.execPath, [AGENTS, 'inspect', id], { cwd: folder, env, stdio });
  const page = await browser.newPage({ viewport: { width: 1440, height: 1000 } });
  try {
    const [url] = await once(viewer.stdout, 'data');
    await page.addInitScript(watchPaints, { first: '.figure strong', tree: '[role=treeitem]' });
    await page.goto(String(url).trim());
    await page.waitForFunction(() => window.painted.tree, null, { polling: 100, timeout: 0 });
    const shown = await page.locator('[role=treeitem] small').first().textContent();
    if (shown !== leaves.toLocaleString('en-US')) throw new Error(`It shows ${shown} leaves.`);
    const painted = await page.evaluate(() => window.painted);
    const times = Object.entries(await page.evaluate(timeGestures, STEPS));
    return { ...painted, ...Object.fromEntries(times.map(([name, all]) => [name, median(all)])) };
  } finally {
    await page.close();
    viewer.kill();
    await once(viewer, 'exit');
  }
}

const [bench, browser] = [new Bench(), await launchBrowser()];
try {
  const plans = SIZES.map((leaves) => planOf(bench, leaves));
  const samples = [];
  // The browser's own first page is slower than any later one.
  await open(browser, plans[0]);
  for (let round = 0; round < rounds; round++)
    samples.push([await open(browser, plans[0]), await open(browser, plans[1])]);
  for (const name of Object.keys(samples[0][0])) {
    const [small, large] = [0, 1].map((at) =>
      rounded(median(samples.map((pair) => pair[at][name]))),
    );
    console.log(`${name}: ${small} ms at ${SIZES[0]} leaves, ${large} ms at ${SIZES[1]}`);
  }
  const ratio = median(samples.map(([small, large]) => large.first / small.first));
  console.log(`The first paint takes ${rounded(ratio)} times as long (target: at most ${TARGET}).`);
  console.log(`Medians of ${rounds}. ${machineLine()}`);
  if (ratio > TARGET) process.exitCode = 1;
} finally {
  await browser.close();
  bench.close();
}
