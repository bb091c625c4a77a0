export function addConfigCommands(): void {}
