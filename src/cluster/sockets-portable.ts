// What `#sockets` is outside Node.

import type { Sockets } from './options.js'

export const sockets: Sockets | undefined = undefined
