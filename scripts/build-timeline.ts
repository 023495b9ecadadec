// Writes the page of `decode --html` without its data, which the command appends.

import { createHash } from 'node:crypto'
import { readFileSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { build } from 'rolldown'

const SOURCE = 'src/cli/timeline/browser'

const read = (path: string): string => readFileSync(path, 'utf8').replaceAll('\r\n', '\n')
const fromUplot = (name: string): string => read(createRequire(import.meta.url).resolve(`uplot/${name}`))
const hashOf = (text: string): string => `'sha256-${createHash('sha256').update(text).digest('base64')}'`

export async function buildTimeline(): Promise<void> {
  const { output } = await build({
    input: `${SOURCE}/main.ts`,
    platform: 'browser',
    write: false,
    output: { minify: true },
  })
  const script = output[0].code
  const style = fromUplot('dist/uPlot.min.css') + read(`${SOURCE}/style.css`)
  // Only this script and this style may run. Nothing may be loaded or sent, and no string may become markup.
  const policy = `default-src 'none'; script-src ${hashOf(script)}; style-src ${hashOf(style)}; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'`
  writeFileSync(
    'dist/cli/timeline.html',
    `<!doctype html>
<!-- kafka-wire timeline -->
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width">
<title>kafka-wire</title>
<!-- This page includes uPlot.

${fromUplot('LICENSE')}
-->
<style>${style}</style>
<script type="module">${script}</script>
${read(`${SOURCE}/body.html`)}`,
  )
}
