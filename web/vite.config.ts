import { defineConfig } from "vite";

// The binary embeds, and the exported page inlines, exactly index.html, app.js and app.css.
export default defineConfig({
  base: "./",
  build: {
    target: "es2022",
    cssCodeSplit: false,
    modulePreload: false,
    rollupOptions: { output: { entryFileNames: "app.js", assetFileNames: "app[extname]" } },
  },
});
