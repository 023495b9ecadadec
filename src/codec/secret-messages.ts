/**
 * Whether an API, message or metadata record of this name can carry a password, a token or a sensitive setting. An
 * Envelope holds any other message, and a snapshot holds metadata records. A test checks this against the schemas' fields.
 */
export function mayHoldSecrets(name: string): boolean {
  return /^Sasl|Token|Scram|Config(?:s|Record)|^Envelope|^CreateTopics|^FetchSnapshot|^StreamsGroup(?:Heartbeat|Describe)/.test(
    name,
  )
}
