import js from "@eslint/js";
import globals from "globals";

export default [{ ignores: ["three/"] }, js.configs.recommended, { languageOptions: { globals: globals.browser } }];
