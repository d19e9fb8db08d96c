import { stripVTControlCharacters, styleText } from 'node:util';

export type Colour = 'bold' | 'dim' | 'green' | 'red' | 'yellow' | 'cyan';
export type Paint = (colour: Colour, text: string) => string;

export function paintFor(stream: NodeJS.WriteStream): Paint {
  const { NO_COLOR, TERM } = process.env;
  if (!stream.isTTY || NO_COLOR || TERM === 'dumb') return (_, text) => text;
  return (colour, text) => styleText(colour, text, { validateStream: false });
}

/** Text from files and commands, with nothing in it that a terminal would obey or would reorder it by. */
export function printable(text: string): string {
  return stripVTControlCharacters(text)
    .replace(/\r\n?/g, '\n')
    .replace(/[^\P{Cc}\n\t]|[\u202A-\u202E\u2066-\u2069]/gu, '\uFFFD');
}

export function oneLine(text: string): string {
  return printable(text).replace(/\s*\n\s*/g, ' ');
}

export function indent(text: string, prefix = '  '): string {
  return text.replace(/^/gm, prefix);
}
