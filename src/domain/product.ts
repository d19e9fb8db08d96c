import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';

/**
 * A file of the package, by its path from the top. Only this module may ask where it is itself:
 * it lies two folders down as a module, and also within the bundled command.
 */
export function packageFile(path: string): string {
  return fileURLToPath(new URL(`../../${path}`, import.meta.url));
}

export const PRODUCT = createRequire(import.meta.url)(packageFile('package.json')) as {
  name: string;
  version: string;
  description: string;
};
