import { z } from 'zod';

import { singleQuote } from '../../domain/wording.js';
import { PRODUCT_ENV } from '../git/commits.js';
import { commandResult } from './command-result.js';
import { defineTool, plainText } from './define.js';

const MAX_MESSAGE_CHARS = 10_000;
const SETTINGS = ['core.hooksPath=/dev/null', 'commit.gpgSign=false', 'maintenance.auto=false'];
/** Without its own `.git`, git would look for one above the workspace. */
const GIT = `git --git-dir=.git ${SETTINGS.map((setting) => `-c ${setting}`).join(' ')}`;
const IDENTITY = Object.entries(PRODUCT_ENV).map(([name, value]) => `${name}=${value}`);

export const gitCommit = defineTool({
  name: 'git_commit',
  description:
    'Save all files as they are now, so that git can compare with that state or go back to it. ' +
    'It is optional: your work counts whether or not you commit it.',
  input: z.object({ message: plainText.trim().min(1).max(MAX_MESSAGE_CHARS) }),
  traits: { write_scope: 'workspace', tier: 'sandbox' },
  prepare: ({ message }, site) => ({
    run: async (signal) => commandResult(await site.run(scriptFor(message), signal)),
  }),
});

function scriptFor(message: string): string {
  return `${GIT} add --all || exit
    if ${GIT} diff-index --cached --quiet HEAD; then echo 'Nothing has changed since the last commit.'; exit; fi
    ${IDENTITY.join(' ')} ${GIT} commit --cleanup=whitespace --message=${singleQuote(message)}`;
}
