import { existsSync, readFileSync, readdirSync } from 'node:fs'
import { dirname, join } from 'node:path'
import t from 'tap'

const pages = [
  'README.md',
  ...readdirSync('docs')
    .filter((name) => name.endsWith('.md'))
    .map((name) => join('docs', name)),
]
const anchorsOf = (page) =>
  [...readFileSync(page, 'utf8').matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  )
const linksOf = (page) =>
  [...readFileSync(page, 'utf8').matchAll(/\]\((?!https:)([^)#]*)#?([^)]*)\)/g)].map(([, path, anchor]) => ({
    page,
    target: path ? join(dirname(page), path) : page,
    anchor,
  }))

t.test("the manual's links lead somewhere, and the README's to every page", async (t) => {
  t.strictSame(
    [...pages, 'CONTRIBUTING.md', 'CHANGELOG.md']
      .flatMap(linksOf)
      .filter(({ target, anchor }) => !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor))),
    [],
  )
  t.strictSame(
    pages.slice(1).filter((page) => !linksOf('README.md').some(({ target }) => target === page)),
    [],
  )
})
