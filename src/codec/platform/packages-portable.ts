// What `#packages` is outside Node. As a module of its own, it lets a bundler drop the packages when nothing uses them.

import snappyjs from 'snappyjs'

export default {
  snappyjs: (): { compress(bytes: Uint8Array): Uint8Array } => snappyjs,
}
