// Some bodies have no field in which a topic that goes by id could keep its name. Readers find it here.

const namesByBody = new WeakMap<object, { name: string | null; topicId: string }[]>()

export function withTopicNames<Request extends { body: object }>(
  request: Request,
  topics: readonly { name: string | null; id: string }[],
): Request {
  namesByBody.set(
    request.body,
    topics.map(({ name, id }) => ({ name, topicId: id })),
  )
  return request
}

export function topicNamesOf(body: object | undefined): readonly { name: string | null; topicId: string }[] {
  return (body && namesByBody.get(body)) ?? []
}
