// Bundles the compiled command, since Node takes longer to find and link hundreds of modules than
// to run them. Packages stay outside. `scripts/build.js` runs it.
import { defineConfig } from 'vite';

export default defineConfig({
  logLevel: 'warn',
  ssr: { external: true },
  build: {
    ssr: 'dist/cli/main.js',
    outDir: 'dist/bin',
    target: 'esnext',
    copyPublicDir: false,
    rolldownOptions: {
      output: { entryFileNames: 'agents.mjs', chunkFileNames: '[name].mjs' },
    },
  },
});
