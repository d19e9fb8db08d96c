import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { z } from 'zod';

import { VmUnavailable } from '../../../domain/vm.js';

const manifestSchema = z.object({
  id: z.string().regex(/^[0-9a-f]+$/),
  built_at: z.string(),
  kernel: z.string(),
  /** Those that were asked for, besides the base. */
  packages: z.array(z.string()),
});
export type ImageManifest = z.infer<typeof manifestSchema>;

export interface Image extends ImageManifest {
  folder: string;
}

/** What an image's folder holds. Each file in `boot` goes into the guest's first file system. */
export const IMAGE_FILES = { kernel: 'kernel', root: 'root.ext4', boot: 'boot' } as const;

/** The manifest is written last, and names the folder, so an image is whole or is not there. */
export const manifestIn = (vmFolder: string): string => join(vmFolder, 'image.json');

export const imagesIn = (vmFolder: string): string => join(vmFolder, 'images');

export function readImage(vmFolder: string): Image {
  try {
    const manifest = manifestSchema.parse(JSON.parse(readFileSync(manifestIn(vmFolder), 'utf8')));
    return { ...manifest, folder: join(imagesIn(vmFolder), manifest.id) };
  } catch (error) {
    const isAbsent = (error as NodeJS.ErrnoException).code === 'ENOENT';
    throw new VmUnavailable(
      isAbsent ? 'No VM image is built on this machine.' : 'The VM image is damaged.',
      'Make one: agents vm build',
    );
  }
}
