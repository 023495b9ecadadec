// What `#re2` is: the engine that Kafka has for subscriptions, whose time is linear in the text. It is loaded at its first
// use, in the only way that needs no promise and that bundlers still follow.

/* eslint-disable @typescript-eslint/no-require-imports */

interface Re2 {
  RE2JS: { compile(pattern: string): { matches(text: string): boolean; programSize(): number } }
  RE2JSSyntaxException: new () => Error
}

let re2js: Re2 | undefined

export = (): Re2 => (re2js ??= require('re2js'))
