import { z } from 'zod';

import { commandResult } from './command-result.js';
import { defineTool, plainText } from './define.js';

const MAX_TIMEOUT_SECONDS = 86_400;

export const shellExec = defineTool({
  name: 'shell_exec',
  description:
    'Run a line of /bin/sh at the top of the repository, and get its output and exit code. ' +
    'It has no input. Each call starts a new shell, and what it leaves running is ended.',
  input: z.object({
    command: plainText.min(1),
    timeout_seconds: z.coerce.number().positive().max(MAX_TIMEOUT_SECONDS).optional(),
  }),
  traits: { write_scope: 'workspace', tier: 'sandbox' },
  prepare: ({ command, timeout_seconds }, site) => ({
    command,
    run: async (signal) => commandResult(await site.run(command, signal, timeout_seconds)),
  }),
});
