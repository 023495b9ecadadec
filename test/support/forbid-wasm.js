// Preloaded with --import, this refuses WebAssembly the way a page's content security policy does.
WebAssembly.Module = function () {
  throw new WebAssembly.CompileError('WebAssembly is forbidden')
}
