import { unlinkSync } from 'node:fs';

import { z } from 'zod';

import { defineTool, Refusal } from './define.js';
import { Location, pathArgument } from './location.js';

export const fileDelete = defineTool({
  name: 'file_delete',
  description: 'Delete one file. For a symlink, that is the link and not what it leads to.',
  input: z.object({ path: pathArgument.describe('From the top of the repository.') }),
  traits: { write_scope: 'path', tier: 'in-process', destructive: true },
  prepare({ path }, site) {
    const location = new Location(site, path, 'keep');
    return {
      paths: location.paths,
      writes: location.writes,
      run() {
        const spot = location.reach();
        if (spot.stats?.isDirectory())
          throw new Refusal(
            `${spot.path || '.'} is a folder. Delete its files: git keeps no empty folder.`,
          );
        unlinkSync(spot.file);
        return `Deleted ${spot.path}.`;
      },
    };
  },
});
