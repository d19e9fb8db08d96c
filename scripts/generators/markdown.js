const GENERATED = '<!-- Generated from the code by `npm run generate`. -->';

export function table(header, rows) {
  const line = (cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [header, header.map(() => '---'), ...rows].map(line).join('\n');
}

export const page = (...blocks) => `${[GENERATED, ...blocks.flat()].join('\n\n')}\n`;
