import js from '@eslint/js'
import { defineConfig } from 'eslint/config'
import globals from 'globals'
import typescript from 'typescript-eslint'
import { layerRule } from './scripts/layer-rule.js'

const EXPECTS_ERROR = 'CallExpression[callee.property.name=/^(throws|rejects)$/]'
/** A string in the place of the expected error is taken as the name of the check. */
const ANY_ERROR = [
  `${EXPECTS_ERROR}[arguments.length<2]`,
  `${EXPECTS_ERROR}[arguments.1.type='Literal']:not([arguments.1.regex])`,
  `${EXPECTS_ERROR}[arguments.1.type='TemplateLiteral']`,
  `${EXPECTS_ERROR}[arguments.1.name=/^(Error|undefined)$/]`,
  `${EXPECTS_ERROR}[arguments.1.properties.length=0]`,
  "ExpressionStatement > CallExpression[callee.name='thrown']",
  "ExpressionStatement > AwaitExpression > CallExpression[callee.name='rejection']",
]

export default defineConfig(
  { ignores: ['dist', '.cache', '.tap', 'docs/reference', 'examples/worker/worker.js'] },
  js.configs.recommended,
  typescript.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: {
      eqeqeq: ['error', 'always', { null: 'ignore' }],
      'no-eval': 'error',
      'no-new-func': 'error',
      '@typescript-eslint/no-unused-vars': [
        'error',
        { argsIgnorePattern: '^_', varsIgnorePattern: '^_$', ignoreRestSiblings: true },
      ],
    },
  },
  {
    files: ['{src,scripts,examples,bench}/**/*.ts'],
    rules: { '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }] },
  },
  {
    files: ['test/**'],
    rules: {
      'no-restricted-syntax': [
        'error',
        { selector: ANY_ERROR.join(), message: 'Any error would pass here: say which one is expected.' },
      ],
    },
  },
  {
    files: ['src/**/*.ts'],
    plugins: { local: { rules: { layers: layerRule } } },
    rules: { 'local/layers': 'error' },
  },
  {
    // These also run in browsers and workers.
    files: [
      'src/index.ts',
      'src/{codec,schemas,facts,frame,payloads,req,rsp,inspect,rewrite,common,capture,conn,cluster,server}/**/*.ts',
    ],
    ignores: ['src/codec/platform/*node.ts'],
    rules: {
      'no-restricted-globals': ['error', 'Buffer', 'process', 'require', 'global', 'setImmediate'],
      'no-restricted-imports': ['error', { patterns: ['node:*', 'buffer-crc32'] }],
    },
  },
)
