// The text forms that `decode` reads.

import { readText } from '../../src/cli/paste.js'
import { PasteError } from '../../src/cli/pastes/reading.js'

const PACKET = [
  '\t0x0000:  4500 002e 0000 4000 4006 0000 7f00 0001  E.....@.@.......',
  '\t0x0010:  7f00 0001 c350 2384 0000 0001 0000 0001  .....P#.........',
  '\t0x0020:  5018 0200 0000 0000 0000 0002 6869       P...........hi',
].join('\n')

export const pasteTarget = {
  seeds: () =>
    [
      '[0, 0, 0, 2, -56, 105]',
      '[]byte{0x00, 0, 0, 0x02, // size\n(byte) 0xc8, /* a */ 1}',
      '<Buffer 00 00 00 18 c8 ... 23 more bytes>',
      String.raw`sent b'\x00\0\000\x05\n\'' + "\u0080\x{41}"...`,
      'AAAAAmhp\nAAAAAWg=',
      'at 12:00 payload=000000060000000100ff',
      '0000000 000000 017000 000000 000000\n0000010 000000 000000 000000 000000\n*\n0000042',
      '0000000  \\0  \\0  \\0 002   h  \\n\n0000006',
      '|00000000| 00 00 00 02 68 69    |....hi|',
      'app-1 | 00000000  00 00 00 03 68 69  |....hi|\napp-1 | 00000006  21  |!|',
      `12:00:00 IP a > b\n${PACKET}\n${PACKET}`,
    ].map((text) => Buffer.from(text)),
  run: (bytes) => readText(Buffer.from(bytes).toString()),
  isOurs: (error) => error instanceof PasteError,
}
