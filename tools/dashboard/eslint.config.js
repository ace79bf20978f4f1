// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
import js from "@eslint/js";
import typescript from "typescript-eslint";

export default [
  js.configs.recommended,
  ...typescript.configs.strictTypeChecked,
  {
    languageOptions: {
      parserOptions: { project: "tools/dashboard/tsconfig.json", tsconfigRootDir: process.cwd() },
    },
  },
];
