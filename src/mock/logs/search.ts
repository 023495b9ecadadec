/** The lowest index below `length` that passes, or else `length`. Every index after one that passes must pass too. */
export function firstPassing(length: number, passes: (index: number) => boolean): number {
  let [low, high] = [0, length]
  while (low < high) {
    const middle = (low + high) >>> 1
    if (passes(middle)) high = middle
    else low = middle + 1
  }
  return low
}
