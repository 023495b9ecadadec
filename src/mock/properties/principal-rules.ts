// `ssl.principal.mapping.rules`, which turn a certificate's subject into a principal.

type Mapping = (subject: string) => string | undefined

const RULE = /\s*(?:DEFAULT|RULE:((?:\\.|[^\\/])*)\/((?:\\.|[^\\/])*)\/([LU]?))\s*(?:,[\s,]*|$)/gy

function mappingOf(pattern: string, replacement: string, letterCase: string): Mapping {
  // With `u`, syntax that only Java has is an error. But `u` also refuses an escaped comma or dash, which Java takes.
  const source = pattern.replace(/\\([^\w])/g, (_, char: string) => `\\u{${char.codePointAt(0)!.toString(16)}}`)
  const [whole, each] = [new RegExp(`^(?:${source})$`, 'u'), new RegExp(source, 'gu')]
  const template = replacement.replace(/\\(.)|\$\{(\w+)\}|\$0/g, (_, escaped?: string, group?: string) =>
    escaped ? escaped.replace('$', '$$$$') : group ? `$<${group}>` : '$&',
  )
  return (subject) => {
    if (!whole.test(subject)) return undefined
    const name = subject.replace(each, template)
    return letterCase === 'L' ? name.toLowerCase() : letterCase === 'U' ? name.toUpperCase() : name
  }
}

/** The first rule that matches a subject gives its principal. `errorOf` is for rules that cannot be read. */
export function parsePrincipalRules(text: string, errorOf: (rule: string) => Error): Mapping {
  const rules = [...text.matchAll(RULE)]
  if (rules.map(([rule]) => rule).join('') !== text)
    throw errorOf('each rule is DEFAULT or RULE:pattern/replacement/, perhaps with L or U after it')
  const mappings = rules.map(([, pattern, replacement, letterCase], index): Mapping => {
    try {
      return pattern === undefined ? (subject) => subject : mappingOf(pattern, replacement, letterCase)
    } catch {
      throw errorOf(`the pattern of rule ${index + 1} is not a regular expression that JavaScript reads`)
    }
  })
  return (subject) => mappings.map((mapping) => mapping(subject)).find((name) => name !== undefined)
}
