import { accessSync, constants, lstatSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { entriesOf } from '../machine/paths.js';

const SECRET_NAME =
  /^(\.(ssh|gnupg|aws|azure|kube|docker|netrc|npmrc|pypirc|pgpass|git-credentials|env(\..*)?)|credentials(\.\w+)?)$/;
const CREDENTIAL = /token|auth|passw|secret|credential|key|:\/\/[^/\s]*@/i;

/** Deep enough for /etc/ssl/private and /etc/NetworkManager/system-connections/NAME. */
const SYSTEM_LEVELS = 3;

/** The sockets, and the well-known places of keys, at the top of a folder. */
export function secretsIn(folder: string): string[] {
  return entriesOf(folder)
    .filter((entry) => entry.isSocket() || SECRET_NAME.test(entry.name))
    .map(({ name }) => join(folder, name));
}

/** What this user may read in `folder` and others may not. For root, that includes /etc/shadow. */
export function privilegedIn(folder: string, levels = SYSTEM_LEVELS): string[] {
  return entriesOf(folder).flatMap((entry) => {
    if (entry.isSymbolicLink()) return [];
    const path = `${folder}/${entry.name}`;
    try {
      const { mode, size } = lstatSync(path);
      if (!(mode & constants.S_IROTH)) {
        accessSync(path, constants.R_OK);
        return entry.isFile() && size === 0 ? [] : [path];
      }
    } catch {
      return [];
    }
    return entry.isDirectory() && levels > 1 ? privilegedIn(path, levels - 1) : [];
  });
}

/** It errs towards yes, since the user can still open by name what is withheld. */
export function mayHoldCredential(text: string): boolean {
  return CREDENTIAL.test(text);
}

export function isHarmlessFile(path: string): boolean {
  try {
    return !mayHoldCredential(readFileSync(path, 'utf8'));
  } catch {
    return false;
  }
}
