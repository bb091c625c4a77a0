export function addReceiptCommands(): void {}
