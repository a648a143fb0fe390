import js from "@eslint/js";
import globals from "globals";

/** A folder imports only from those before it. */
const FOLDERS = ["base", "editing", "inspector", "graph", "time", "viewport", "shell"];

const importsRunOneWay = FOLDERS.slice(0, -1).map((folder, index) => ({
  files: [`${folder}/**`],
  rules: { "no-restricted-imports": ["error", { patterns: FOLDERS.slice(index + 1).map((later) => `../${later}/*`) }] },
}));

export default [
  { ignores: ["dagre/", "three/"] },
  js.configs.recommended,
  { languageOptions: { globals: globals.browser } },
  ...importsRunOneWay,
];
