import js from "@eslint/js";

/** Each folder imports only those before it. */
const LAYERS = {
  core: ["timeline", "pictures", "views"],
  timeline: ["pictures", "views"],
  pictures: ["timeline", "views"],
};

export default [
  { ignores: ["templates/report/bundle.js"] },
  js.configs.recommended,
  {
    rules: {
      // tsc knows the browser's globals, and finds undefined names.
      "no-undef": "off",
      "no-eval": "error",
      "no-sequences": ["error", { allowInParentheses: false }],
      "no-var": "error",
      "prefer-const": ["error", { destructuring: "all" }],
      eqeqeq: ["error", "always", { null: "ignore" }],
      "no-restricted-syntax": [
        "error",
        {
          selector: "AssignmentExpression > MemberExpression.left[property.name=/^on[a-z]+$/]",
          message: "Use addEventListener: an assigned handler that returns false cancels its event.",
        },
        {
          selector: "MemberExpression[property.name=/^(innerHTML|outerHTML|insertAdjacentHTML)$/]",
          message: "Trace text must stay text. Build elements with h().",
        },
      ],
    },
  },
  ...Object.entries(LAYERS).map(([folder, above]) => ({
    files: [`templates/report/${folder}/**`],
    rules: { "no-restricted-imports": ["error", { patterns: above.map((other) => `**/${other}/**`) }] },
  })),
];
