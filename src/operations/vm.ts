import { LOCAL_USER } from '../domain/access/caller.js';
import { unique } from '../domain/collections.js';
import { Problem } from '../domain/problem.js';
import { clip } from '../domain/wording.js';
import type { ImageManifest } from '../services/vm/image/image.js';
import type { VacateOptions, VmSummary } from '../services/vm/vms.js';
import { currentSettings, type Context } from './context.js';

const MAX_PACKAGES = 500;
/** Debian's rule for a name, but for a last `-`, which apt reads as "remove". */
const PACKAGE_NAME = /^[a-z0-9][a-z0-9+.-]{0,99}[a-z0-9+]$/;

export interface VmBuildOptions {
  /** Debian's packages, besides the base system. */
  packages?: readonly string[];
  signal?: AbortSignal;
  onProgress?: (step: string) => void;
}

/** Makes this machine's image, in place of any before it. Each VM then starts afresh. */
export async function build(
  context: Context,
  options: VmBuildOptions = {},
): Promise<ImageManifest> {
  const {
    packages = [],
    signal = new AbortController().signal,
    onProgress = () => undefined,
  } = options;
  const bad = packages.find((name) => !PACKAGE_NAME.test(name));
  if (bad !== undefined || packages.length > MAX_PACKAGES) {
    throw new Problem(
      'bad_input',
      bad === undefined
        ? `There are over ${MAX_PACKAGES} packages.`
        : `"${clip(bad, 80)}" is no name of a Debian package.`,
      'Name them as for apt-get: agents vm build git nodejs',
    );
  }
  const [{ vm: settings }, { vms }] = [
    await currentSettings(context),
    await context.services.vm.fleet(),
  ];
  return vms
    .build({ packages: unique([...packages]), settings, signal, onProgress })
    .catch((error: unknown) => {
      if (!signal.aborted) throw error;
      throw new Problem(
        'interrupted',
        'The build was stopped.',
        'Any image from before it still stands.',
      );
    });
}

/** The VMs of this home, by their users. */
export async function list({ services }: Context): Promise<VmSummary[]> {
  return (await services.vm.fleet()).vms.list();
}

/** Snapshots and stops a user's VM, in whichever process runs it, once no leaf is at work in it. */
export function stop(
  context: Context,
  user: string = LOCAL_USER,
  { onProgress }: Pick<VmBuildOptions, 'onProgress'> = {},
): Promise<VmSummary> {
  return vacate(context, user, { erase: false, onProgress });
}

/** The same, and deletes its snapshot, with all that was installed in it. */
export function reset(
  context: Context,
  user: string = LOCAL_USER,
  { onProgress }: Pick<VmBuildOptions, 'onProgress'> = {},
): Promise<VmSummary> {
  return vacate(context, user, { erase: true, onProgress });
}

async function vacate(context: Context, user: string, options: VacateOptions): Promise<VmSummary> {
  const { vms } = await context.services.vm.fleet();
  const find = (): VmSummary => {
    const found = vms.list().find((one) => one.user === user);
    if (found) return found;
    throw new Problem(
      'not_found',
      `The user "${clip(user, 80)}" has no VM.`,
      'See those that do: agents vm list',
    );
  };
  await vms.vacate(find().user, options);
  return find();
}
