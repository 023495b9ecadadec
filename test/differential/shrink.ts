import { show } from './normal-form.js'
import { runScript } from './script.js'

const MOST_TRIES = 60
const PAUSE_MS = 25

/** The same for differences of one kind. */
export const kindOf = ({ api, path, kafka, mock }) =>
  [
    api.name + ' ' + path.replace(/\d+/g, ''),
    ...[kafka, mock].map((value) => (typeof value === 'number' || /^[A-Z_]+$/.test(value) ? value : typeof value)),
  ].join(' ')

/** Gives undefined if the difference goes away when Kafka has time to settle. */
export const confirm = async (judge, area, { steps }, options) =>
  ((result) => result.difference && result)(await runScript(judge, area, steps, { ...options, pauseMs: PAUSE_MS }))

/** Leaves out ever smaller runs of steps, for as long as the difference stays. */
export async function shrink(judge, area, found, options) {
  let [best, tries] = [found, 0]
  for (let size = best.steps.length - 1; size >= 1; size = size === 1 ? 0 : Math.ceil(size / 2)) {
    for (
      let end = best.steps.length - 1;
      end > 0 && tries++ < MOST_TRIES;
      end = Math.min(end - size, best.steps.length - 1)
    ) {
      const steps = [...best.steps.slice(0, Math.max(0, end - size)), ...best.steps.slice(end)]
      const result = await runScript(judge, area, steps, options)
      if (result.difference && kindOf(result.difference) === kindOf(found.difference)) best = result
    }
  }
  return best
}

export function describe({ sent, prefix, difference, errors }) {
  const cut = (text) =>
    text
      .replaceAll(prefix, '')
      .replace(/x{40,}/g, 'xxx…')
      .replace(/(?<=^.{900}).+/, '…')
  const { number, path, kafka, mock, fromKafka, fromMock } = difference
  return [
    ...sent.map((text, index) => `${index + 1}. ${cut(text)}`),
    `The answers to ${number} differ at ${path || 'the top'}: Kafka has ${cut(`${show(kafka)}`)}, and the mock ${cut(`${show(mock)}`)}`,
    `Kafka: ${cut(show(fromKafka))}`,
    `Mock:  ${cut(show(fromMock))}`,
    ...(fromMock === 'closed' ? [`The mock closed for: ${errors.at(-1)?.stack}`] : []),
  ].join('\n')
}
