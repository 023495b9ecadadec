// Some bodies have no field in which a topic that goes by id could keep its name. Readers find it here.

const namesByBody = new WeakMap<object, ReadonlyMap<string, string | null>>()

export function withTopicNames<Request extends { body: object }>(
  request: Request,
  topics: readonly { name: string | null; id: string }[],
): Request {
  namesByBody.set(request.body, new Map(topics.map(({ name, id }) => [id, name])))
  return request
}

/** A part of a body needs all its names, since a broker in a session also answers for topics that the part lacks. */
export function shareTopicNames(whole: object, part: object): void {
  const names = namesByBody.get(whole)
  if (names !== undefined) namesByBody.set(part, names)
}

export function keptTopicName(body: object | undefined, topicId: string): string | null | undefined {
  return body && namesByBody.get(body)?.get(topicId)
}
