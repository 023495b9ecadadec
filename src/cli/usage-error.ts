/** The command line itself is wrong, so the exit code is 2. */
export class UsageError extends Error {}
