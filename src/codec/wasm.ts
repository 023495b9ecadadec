export interface WasmExports {
  memory: { buffer: ArrayBuffer; grow(pages: number): number }
}

/** The part of the runtime's API that is used. Node's types do not have it. */
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object
  Instance: new (module: object) => { exports: WasmExports }
}

/** Undefined where WebAssembly is missing, has no SIMD, or is forbidden by a page's policy or by an edge runtime. */
export function startWasm<Exports extends WasmExports>(code: readonly number[]): Exports | undefined {
  try {
    return new WebAssembly.Instance(new WebAssembly.Module(Uint8Array.from(code))).exports as Exports
  } catch {
    return undefined
  }
}
