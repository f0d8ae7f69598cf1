export const reminders = `
`;
