// Bundles the viewer's page. `scripts/build.js` runs it.
import { defineConfig } from 'vite';

export default defineConfig({
  root: 'src/viewer',
  base: './',
  logLevel: 'warn',
  build: {
    outDir: '../../dist/viewer',
    emptyOutDir: true,
    sourcemap: true,
    // The coverage of the page is counted by line, and its server is on the same machine.
    minify: false,
    license: { fileName: 'licenses.md' },
    // The page's policy allows neither `data:` addresses nor inline scripts.
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    rolldownOptions: {
      output: {
        entryFileNames: 'assets/page.js',
        chunkFileNames: 'assets/[name].mjs',
        assetFileNames: 'assets/[name][extname]',
        codeSplitting: { groups: [{ name: 'libraries', test: /node_modules/ }] },
      },
    },
  },
});
