export interface FilePatch {
  name: string;
  lines: string[];
  added: number;
  removed: number;
}

/** A patch of git's, file by file. Its lines start where the file's changes do. */
export function filesOf(patch: string): FilePatch[] {
  return patch
    .split(/(?<=\n)(?=diff --git )/)
    .filter(Boolean)
    .map((text) => {
      const [title = '', ...rest] = text.replace(/\n$/, '').split('\n');
      const hunks = rest.findIndex((line) => line.startsWith('@@'));
      const [head, body] = hunks < 0 ? [rest, []] : [rest.slice(0, hunks), rest.slice(hunks)];
      const binary = head.indexOf('GIT binary patch');
      const notes = (binary < 0 ? head : head.slice(0, binary + 1)).filter(
        (line) => !/^(index |--- |\+\+\+ )/.test(line),
      );
      const count = (sign: string): number => body.filter((line) => line.startsWith(sign)).length;
      const lines = [...notes, ...withoutCommonReturns(body)];
      return { name: nameIn(title, head), lines, added: count('+'), removed: count('-') };
    });
}

/** A carriage return is worth showing only where some lines lack it. */
function withoutCommonReturns(lines: string[]): string[] {
  const isCommon = lines.every((line) => !/^[-+ ]/.test(line) || line.endsWith('^M'));
  return isCommon ? lines.map((line) => line.replace(/\^M$/, '')) : lines;
}

/** Unless the file has moved, the title names it twice, whatever spaces the name has. */
function nameIn(title: string, head: readonly string[]): string {
  const moved = head.find((line) => /^(rename|copy) to /.test(line));
  if (moved) return moved.replace(/^\w+ to /, '');
  const both = title.slice('diff --git '.length);
  return both.slice(0, (both.length - 1) / 2).replace(/^("?)a\//, '$1');
}
