import { Problem, reasonOf } from '../../domain/problem.js';
import { noEnclosure } from '../shell/no-enclosure.js';
import { findBubblewrap } from './bubblewrap.js';
import { enclose } from './enclosure.js';
import type { FindMechanism, Mechanism } from './mechanism.js';
import type { Sandbox } from './sandbox.js';
import { findSeatbelt } from './seatbelt.js';

const MECHANISMS: Partial<Record<NodeJS.Platform, FindMechanism>> = {
  linux: findBubblewrap,
  darwin: findSeatbelt,
};

const findNone: FindMechanism = () =>
  Promise.reject(new Problem('system_failed', 'this system has none.', 'Use Linux or macOS.'));

/** The sandbox that this system has, which is tried out once, when it is first asked for. */
export function localSandbox(
  productHome: string,
  env: NodeJS.ProcessEnv,
  platform = process.platform,
): Sandbox {
  let found: Promise<Mechanism> | undefined;
  const find = (): Promise<Mechanism> => (found ??= (MECHANISMS[platform] ?? findNone)(env));

  const report: Sandbox['report'] = async ({ mode }) => {
    if (mode === 'none') return { status: 'off', message: 'off, since sandbox.mode = "none"' };
    try {
      return { status: 'on', message: (await find()).name };
    } catch (error) {
      const { message: cause, hint } = reasonOf(error);
      const message = `There is no sandbox, so commands run with all your rights: ${cause}`;
      return { status: 'unavailable', message, hint };
    }
  };
  const status: Sandbox['status'] = async (settings) => (await report(settings)).status;

  return {
    status,
    report,
    async open(repository, settings) {
      if ((await status(settings)) !== 'on') return noEnclosure;
      return enclose({ mechanism: await find(), env, productHome }, repository, settings);
    },
  };
}
