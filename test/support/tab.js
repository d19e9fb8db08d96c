import { randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { expect, onTestFinished } from 'vitest';

import { launchBrowser } from './browser.js';

const BUILT = new URL('../../dist/viewer/', import.meta.url);

/** The viewer in a real browser. It keeps all that the page complains of, and all that it requests. */
export class Tab {
  errors = [];
  requests = [];

  static async open(url, options) {
    const tab = new Tab();
    const browser = await launchBrowser();
    const context = await browser.newContext(options);
    const page = (tab.page = await context.newPage());
    context.setDefaultTimeout(90_000);
    page.on('console', (line) => line.type() === 'error' && tab.errors.push(line.text()));
    page.on('pageerror', (error) => tab.errors.push(error.stack));
    page.on('dialog', (dialog) => tab.errors.push(`A script ran: ${dialog.message()}`));
    context.on('request', (request) => tab.requests.push(request.url()));
    await page.coverage.startJSCoverage();
    onTestFinished(async () => {
      keepCoverage(await page.coverage.stopJSCoverage());
      await browser.close();
    });
    await page.goto(url);
    return tab;
  }

  region(name) {
    return this.page.getByRole('region', { name, exact: true });
  }

  /** Waits until the text is there. */
  sees(text, within = this.page) {
    return within.getByText(text).first().waitFor();
  }

  /** Waits until the plan's badge says this. */
  status(label) {
    return this.region('Plan').getByRole('status').getByText(label, { exact: true }).waitFor();
  }

  press(name, within = this.page) {
    return within.getByRole('button', { name, exact: true }).click();
  }

  show(name) {
    return this.page.getByRole('tab', { name }).click();
  }

  select(title) {
    return this.page.getByRole('tree').getByText(title, { exact: true }).click();
  }

  /** Opens a button's dialog, has it filled in, and confirms it. */
  async confirm(label, { within = this.region('Plan'), fill } = {}) {
    await this.press(`${label}…`, within);
    const dialog = this.page.getByRole('dialog');
    await fill?.(dialog);
    await this.press(label, dialog);
    await dialog.waitFor({ state: 'detached' });
  }

  expectQuiet(origin) {
    expect(this.errors).toEqual([]);
    expect(new Set(this.requests.map((url) => new URL(url).origin))).toEqual(new Set([origin]));
    expect(new URL(origin).hostname).toBe('127.0.0.1');
  }
}

/** Chromium counts as Node does, so the page's lines go into the same report. */
function keepCoverage(scripts) {
  const folder = process.env.NODE_V8_COVERAGE;
  const result = scripts.map(({ url, scriptId, functions }) => ({
    url: new URL(`.${new URL(url).pathname}`, BUILT).href,
    ...{ scriptId, functions },
  }));
  if (!folder) return;
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, `coverage-${randomUUID()}.json`), JSON.stringify({ result }));
}
