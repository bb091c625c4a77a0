export function addBrokerCommands(): void {}
