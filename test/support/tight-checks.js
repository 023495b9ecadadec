// `.taprc` loads this into every test.

import { Has } from 'tcompare'

// A test that expects a warning captures `process.emitWarning`. Any other warning fails the test.
process.on('warning', (warning) => {
  throw warning
})

// By default, tap's `match`, `has` and `hasStrict` ignore extra items in a list, a Map or a Set, so an expected `[]`
// cannot fail. Without these overrides they inherit the rules of `same`. An object may still have extra fields.
for (const rule of ['objectAsArray', 'printMapEntryUnexpected', 'printSetBody']) delete Has.prototype[rule]

// tap compares a list with anything else field by field, and an empty list has no field that could differ.
const { simpleMatch } = Has.prototype
Has.prototype.simpleMatch = function () {
  simpleMatch.call(this)
  if (this.simple !== 'COMPLEX' || !Array.isArray(this.expect) || this.isArray()) return
  this.simple = false
  this.unmatch()
}
