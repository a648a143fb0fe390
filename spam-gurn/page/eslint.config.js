import js from "@eslint/js";
import globals from "globals";

export default [{ ignores: ["dagre/", "three/"] }, js.configs.recommended, { languageOptions: { globals: globals.browser } }];
