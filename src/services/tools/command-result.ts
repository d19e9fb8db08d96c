import { stripVTControlCharacters } from 'node:util';

import type { ToolResult } from '../../domain/agent/conversation.js';
import type { CommandRun } from '../shell/shell.js';
import { bounded, Page } from './bounding.js';

const ADVICE = 'To see them, send the output through grep, head or tail.';

export function commandResult({ exitCode, output, durationMs }: CommandRun): ToolResult {
  const text = output.includes('\0')
    ? '[The output is binary. To see it, send it through od or strings.]'
    : bounded(stripVTControlCharacters(output).trimEnd(), ADVICE, Page.CHARS);
  const ending =
    exitCode === null
      ? `[Timed out or stopped after ${Math.round(durationMs / 1000)} s.]`
      : `[Exit code ${exitCode}.]`;
  return { output: text ? `${text}\n${ending}` : ending, failed: exitCode !== 0 };
}
