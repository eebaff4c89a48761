// For all of the project's JavaScript. `make lint-web` runs it from the root.
import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

export default defineConfig(
  js.configs.recommended,
  {
    linterOptions: { reportUnusedDisableDirectives: "error" },
    languageOptions: { globals: globals.browser },
    rules: { eqeqeq: "error", "no-eval": "error", "no-new-func": "error", "prefer-const": "error" },
  },
  { files: ["bench/**", "tests/**", "tools/**"], languageOptions: { globals: globals.node } },
  {
    files: ["bindings/javascript/src/*.ts"],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: { "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }] },
  },
  { files: ["tests/**/*.ts"], extends: [typescript.configs.recommended] },
);
