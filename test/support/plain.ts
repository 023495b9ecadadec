/**
 * The command and arguments that run a program as a user would. The test runner puts its loader into every Node process
 * below it, whatever `env` says, which doubles the time to start and is not what is under test.
 */
export const plain = (program, ...args) =>
  process.platform === 'win32' ? [program, args] : ['env', ['-u', 'NODE_OPTIONS', program, ...args]]
