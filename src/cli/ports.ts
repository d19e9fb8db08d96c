import { InvalidArgumentError, Option } from 'commander';

import { wholeNumber } from './options.js';

const MAX_PORT = 65_535;

export function portOption(standard: number): Option {
  return new Option('--port <n>', 'the port; 0 takes a free one')
    .argParser(upTo(MAX_PORT))
    .default(standard);
}

export function upTo(most: number): (text: string) => number {
  return (text) => {
    if (wholeNumber(0)(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It can be up to ${most}.`);
  };
}
