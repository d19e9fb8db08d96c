import { spawn } from 'node:child_process';

export interface BackgroundProcess {
  hasEnded(): boolean;
}

/** Starts a Node program that outlives this process and its terminal. */
export function startInBackground(
  args: readonly string[],
  place: { cwd: string; env: NodeJS.ProcessEnv },
): BackgroundProcess {
  const child = spawn(process.execPath, args, { ...place, detached: true, stdio: 'ignore' });
  let hasEnded = false;
  for (const event of ['exit', 'error']) child.on(event, () => (hasEnded = true));
  child.unref();
  return { hasEnded: () => hasEnded };
}
