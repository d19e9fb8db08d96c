import { LOCAL_USER } from '../domain/access/caller.js';
import { reasonOf } from '../domain/problem.js';
import { resolveSettings } from '../domain/settings/layers.js';
import { currentSettings, type Context } from './context.js';

/** For `doctor`. VMs are optional, so without an image nothing is wrong. */
export async function checkVm(context: Context): Promise<string> {
  const { vm } = context.services;
  // A broken config has a finding of its own.
  const settings = (await currentSettings(context).catch(() => resolveSettings([]))).vm;
  const { vms } = await vm.fleet();
  if (!vm.hasImage() && settings.use !== 'always')
    return vms.describe(settings).catch((error: unknown) => {
      const { message, hint } = reasonOf(error);
      return `not in use. ${message} ${hint}`;
    });
  const description = await vms.describe(vms.effective(settings));
  await vms.credentialsOf(LOCAL_USER);
  return description;
}

/** For a process that stays: a server or a node. */
export async function fillWarmPool(context: Context): Promise<void> {
  const { vm } = context.services;
  if (!vm.hasImage()) return;
  const fleet = await vm.fleet();
  await fleet.warm(async () => {
    const { vm: settings, sandbox } = await currentSettings(context);
    return { settings, network: sandbox.network };
  });
}
