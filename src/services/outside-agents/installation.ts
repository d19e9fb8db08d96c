import { statSync } from 'node:fs';
import { isAbsolute } from 'node:path';

import { unique } from '../../domain/collections.js';
import { Problem } from '../../domain/problem.js';
import { findProgram, realPathOf } from '../machine/paths.js';
import type { Recipe } from './recipe.js';

/** The outermost, since a package's dependencies may lie beside it. */
const PACKAGES = /^.*?\/node_modules(?=\/)/;

export interface Installation {
  words: string[];
  /** What the sandbox has to show, besides the toolchains. */
  readable: string[];
}

export function installationOf(recipe: Recipe, env: NodeJS.ProcessEnv): Installation {
  const [program = '', ...args] = recipe.command;
  // A relative path leads into the workspace.
  if (program.includes('/') && !isAbsolute(program))
    return { words: [program, ...args], readable: [] };
  const found = isAbsolute(program) ? program : findProgram(program, env);
  const real = found === undefined ? null : realPathOf(found);
  if (found === undefined || real === null) throw notInstalled(recipe);
  // A version manager's shim goes by the name that it is called by.
  const start = isAbsolute(program) || PACKAGES.test(real) ? real : found;
  const files = [real, ...args.filter(isAbsolute).flatMap((arg) => realPathOf(arg) ?? [])];
  const readable = files
    .filter((file) => statSync(file).isFile())
    .map((file) => PACKAGES.exec(file)?.[0] ?? file);
  return { words: [start, ...args], readable: unique(readable) };
}

function notInstalled({ name, command, install }: Recipe): Problem {
  return new Problem(
    'bad_input',
    `The agent ${name} is not installed: there is no program ${command[0]}.`,
    install
      ? `Install it with: npm install --global ${install}`
      : `Install it, or correct agents.${name}.command.`,
  );
}
