import { execFileSync } from 'node:child_process';

import { chromium } from 'playwright-core';

/** Debian's Chromium, headless. `CHROMIUM` names another program. */
export function launchBrowser() {
  const found = () => execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' });
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? found().trim(),
    args: ['--disable-gpu', '--disable-quic'],
  });
}
